"""The full method, through the real client and a scripted endpoint."""

from longtake.app import Library
from tests.support.media.programme import EDGES
from tests.support.servers.endpoint import says, sensibly

PICTURES_ONLY = {"speech": False, "ocr": False}


def test_each_scene_gets_a_cast_and_then_a_description(remote_models, endpoint, programme):
    assert remote_models.index(programme).coverage.captioned == [(0, 20)]
    scenes = remote_models.scenes("programme").scenes
    assert [scene.caption for scene in scenes][:2] == ["The fox rests.", "The frog rests."]
    assert scenes[0].details == "It is calm."
    assert scenes[0].entities == scenes[3].entities != scenes[1].entities
    assert sorted(endpoint.forms()) == ["Cast"] * len(EDGES) + ["Description"] * len(EDGES)
    assert max(len(call.colours) for call in endpoint.calls) == 4
    assert all(len(set(call.colours)) == 1 for call in endpoint.calls)


def test_a_prompt_has_the_names_and_caption_so_far_as_data(fakes, home, endpoint, programme):
    settings = {"endpoint_concurrency": 1, "frames_per_call": 2}
    with Library(home, vlm_url=endpoint.url, vlm_model="able", **settings) as library:
        library.index(programme, **PICTURES_ONLY)
    last = endpoint.calls[-1]
    assert {each["name"] for each in last.data["known"]} == {"fox", "frog", "whale"}
    assert last.data["previous_scene"] == "The fox rests."
    assert "fox" not in last["messages"][0]["content"]
    assert max(len(call.colours) for call in endpoint.calls) == 2


def test_a_verdict_gives_one_character_one_name_everywhere(fakes, home, endpoint, programme):
    """The second fox is called a vixen, and its crop is only half like the first one's."""
    embed, foxes = fakes.models.subjects.embed, []

    def blurred(crop):
        vector = embed(crop)
        if vector[1] > 0.9 and len(foxes) == 2:
            vector[[1, -1]] = 0.6, 0.8
        return vector

    def renaming(call):
        if call.form == "Cast" and call.colours[0] == "red":
            foxes.append(call)
            subject = {"name": "fox" if len(foxes) == 1 else "vixen", "kind": "character"}
            return says({"subjects": [subject | {"description": "", "frame": 9, "place": "left"}]})
        return sensibly(call)

    fakes.models.subjects.embed, endpoint.rule = blurred, renaming
    with Library(home, vlm_url=endpoint.url, vlm_model="able", endpoint_concurrency=1) as library:
        library.index(programme, **PICTURES_ONLY)
        scenes = library.scenes("programme").scenes
    (verdict,) = [call for call in endpoint.calls if call.form == "Comparison"]
    assert (verdict.data["first"]["name"], verdict.data["second"]["name"]) == ("fox", "vixen")
    assert scenes[3].entities == scenes[0].entities
    assert scenes[3].caption == "The fox rests."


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
