"""The full method, through the real client and a scripted endpoint."""

import pytest

from longtake.app import Library
from tests.support.able_replies import has_sheet, scene_colours, sheet_colours, subject
from tests.support.fake_text import Text, make_text_programme
from tests.support.media.programme import EDGES
from tests.support.servers.endpoint import says, sensibly

PICTURES_ONLY = {"speech": False, "ocr": False}


def test_each_scene_takes_one_call_that_shows_only_its_frames(remote_models, endpoint, programme):
    assert remote_models.index(programme).coverage.captioned == [(0, 20)]
    scenes = remote_models.scenes("programme").scenes
    assert [scene.caption for scene in scenes][:2] == ["The fox rests.", "The frog rests."]
    assert scenes[0].details == "It is calm."
    assert scenes[0].entities == scenes[3].entities != scenes[1].entities
    assert endpoint.forms() == ["Description"] * len(EDGES)
    assert all(len(set(scene_colours(call))) == 1 for call in endpoint.calls)


def test_a_call_has_the_best_frames_names_and_caption_so_far(fakes, home, endpoint, programme):
    settings = {"endpoint_concurrency": 1, "frames_per_call": 3}
    with Library(home, vlm_url=endpoint.url, vlm_model="able", **settings) as library:
        library.index(programme, **PICTURES_ONLY)
    first, *_, last = endpoint.calls
    assert [each["name"] for each in last.data["known"]] == ["fox", "frog", "whale"]
    assert sheet_colours(last, 3) == ["red", "green", "blue"]
    assert last.data["earlier_scene"] == "The fox rests."
    assert first["messages"][0] == last["messages"][0]
    assert not has_sheet(first)
    labels = [part["text"][:12] for part in last.parts[:-1] if "text" in part]
    assert labels == ["Known charac", "Frame 1, at ", "Frame 2, at "]


def test_a_verdict_gives_one_character_one_name_everywhere(fakes, home, endpoint, programme):
    """The second fox is called a vixen, and its crop is only half like the first one's."""
    embed, foxes = fakes.models.subjects.embed, []

    def blurred(crop):
        vector = embed(crop)
        if vector[1] > 0.9 and len(foxes) == 2:
            vector[[1, -1]] = 0.6, 0.8
        return vector

    def renaming(call):
        if call.form == "Description" and scene_colours(call)[0] == "red":
            foxes.append(call)
            name = "fox" if len(foxes) == 1 else "vixen"
            found = [subject(name, frame=9, description="Red fur.")]
            return says({"subjects": found, "brief": f"The {name} rests.", "details": ""})
        return sensibly(call)

    fakes.models.subjects.embed, endpoint.rule = blurred, renaming
    # With one picture a call, the model is shown no known characters.
    settings = {"endpoint_concurrency": 1, "frames_per_call": 1}
    with Library(home, vlm_url=endpoint.url, vlm_model="able", **settings) as library:
        info = library.index(programme, **PICTURES_ONLY)
        scenes = library.scenes("programme").scenes
    (verdict,) = [call for call in endpoint.calls if call.form == "Comparison"]
    assert (verdict.data["first"]["name"], verdict.data["second"]["name"]) == ("fox", "vixen")
    assert {len(call.colours) for call in endpoint.calls} == {1}
    assert scenes[3].entities == scenes[0].entities
    assert scenes[3].caption == "The fox rests."
    assert info.cost.calls == len(EDGES) + 1


def test_a_small_endpoint_gets_one_frame_and_no_forms(fakes, home, endpoint, programme):
    with Library(home, vlm_url=endpoint.url, vlm_model="tiny", vlm_ability="small") as library:
        library.index(programme, **PICTURES_ONLY)
        first = library.scenes("programme").scenes[0]
        endpoint.rule = lambda call: says("Yes") if "yes or no" in str(call) else sensibly(call)
        assert library.ask("What is red?").answer == "A fox."
    assert (first.caption, first.entities[0].name) == ("A fox.", "fox")
    assert {(call.form, len(call.colours)) for call in endpoint.calls} == {(None, 1)}


def test_a_refusal_costs_its_own_scene_only(remote_models, endpoint, programme):
    endpoint.rule = lambda call: (
        says(None, refusal="No") if "green" in call.colours else sensibly(call)
    )
    info = remote_models.index(programme, **PICTURES_ONLY)
    assert (info.state, info.coverage.failed, info.problem) == (
        "done",
        [(3, 8)],
        "able refused to answer",
    )
    assert info.coverage.captioned == [(0, 3), (8, 20)]


@pytest.mark.parametrize(("kind", "who"), [("person", "Ada Okafor"), ("creature", "A sea dog")])
def test_a_strap_names_a_person_and_the_model_is_told_no_name_and_no_ticker(
    fakes, home, endpoint, tmp_path, kind, who
):
    ticker = Text("Bread prices are up again this year", 0, 8, top=0.9, crawl=8)
    texts, shots = [Text("Ada Okafor\nMarine biologist", 1, 4), ticker], [("red", 8), ("blue", 1)]
    reply = {"subjects": [subject("sea dog", kind=kind)], "brief": "A sea dog waves."}
    endpoint.rule = lambda call: (
        says(reply | {"details": ""}) if scene_colours(call)[0] == "red" else sensibly(call)
    )
    with Library(home, vlm_url=endpoint.url, vlm_model="able", endpoint_concurrency=1) as library:
        library.index(make_text_programme(tmp_path / "tv.mp4", texts, shots), speech=False)
        scene = library.scenes("tv").scenes[0]
    assert (scene.caption, "Bread" in scene.text) == (f"{who} waves.", True)
    first, second = (call.data for call in endpoint.calls)
    assert first == {"text_on_screen": "Ada Okafor Marine biologist"}
    assert second["known"] == [{"number": 1, "name": "sea dog"}]
