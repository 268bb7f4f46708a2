import numpy as np

from longtake.core.schema.captions import FrameRegion, Sighting
from longtake.core.schema.entities import NameEvidence
from longtake.core.schema.journal import Expired, Horizon, MergeDecided, SceneCaptioned
from longtake.core.schema.scans import Scene
from longtake.core.vectors import pack
from longtake.indexer.entities import linking
from longtake.indexer.jobs.messages import VerdictJob
from longtake.indexer.journal.fold import apply_entry
from longtake.indexer.state import memory
from longtake.indexer.state.stream_state import StreamState


def like(cosine, axis=1):
    """A vector at this cosine to `like(1)`."""
    vector = np.zeros(8, np.float32)
    vector[0], vector[axis] = cosine, np.sqrt(1 - cosine**2)
    return vector


def sighting(vector, name="fox", named_by="small", kind="character", **more):
    look = FrameRegion(time=0, box=(0, 0, 1, 1))
    fields = {"kind": kind, "name": name, "named_by": named_by, "look": look}
    usual = {"description": "Red fur.", "clarity": 1 if named_by == "full" else None}
    return Sighting(**fields | usual | more, vector=pack(vector))


def see(state, *sightings):
    scene = Scene(start=state.position, end=state.position + 1, cut=True, novelty=0)
    entities, doubts = linking.link(sightings, state.entities, state.entities_made + 1, scene.end)
    apply_entry(
        state, SceneCaptioned(scene=scene, recipe="r", brief="", entities=entities, doubts=doubts)
    )
    return [entity.id for entity in entities]


def after_a_fox(*sightings, named_by="small"):
    state = StreamState()
    see(state, sighting(like(1), named_by=named_by))
    return see(state, *sightings), state


def test_a_likeness_joins_and_anything_less_starts_an_entity():
    assert after_a_fox(sighting(like(0.6), "dog"))[0] == ["e1"]
    assert after_a_fox(sighting(like(0.45), "dog"))[0] == ["e2"]
    assert after_a_fox(sighting(like(1), kind="object"))[0] == ["e2"]


def test_the_same_name_tips_a_close_call_but_is_not_enough_alone():
    assert after_a_fox(sighting(like(0.45)))[0] == ["e1"]
    assert after_a_fox(sighting(like(0.2)))[0] == ["e2"]


def test_two_in_one_scene_are_two_and_the_better_match_is_the_known_one():
    assert after_a_fox(sighting(like(0.7)), sighting(like(0.9)))[0] == ["e2", "e1"]


def test_the_commonest_name_is_shared_from_when_it_was_known():
    _, state = after_a_fox(sighting(like(1), "dog"))
    assert state.entities["e1"].name == "fox"
    see(state, sighting(like(1), "dog"))
    entity = state.entities["e1"]
    assert [entity.name_at(time) for time in (0, 2, 3)] == [None, "fox", "dog"]


def test_an_able_model_is_asked_about_a_close_call_and_a_merge_redirects_later_doubts():
    ids, state = after_a_fox(sighting(like(0.6), "vixen", "full"), named_by="full")
    assert ids == ["e2"]
    see(state, sighting(like(0.1, axis=2), "cub", "full"), sighting(like(1), "fox", "full"))
    state.doubts[1:] = [
        state.doubts[0].model_copy(
            update={"entity": state.entities["e3"], "candidate": state.entities["e2"]}
        )
    ]
    apply_entry(
        state, MergeDecided(merge=linking.merge(state.entities["e2"], state.entities["e1"]))
    )
    assert state.entities.keys() == {"e1", "e3"}
    assert state.entities["e1"].sightings == 3
    assert [(each.entity.id, each.candidate.id) for each in state.doubts] == [("e3", "e1")]


def test_memory_is_bounded_and_keeps_a_main_character_through_a_crowd():
    random = np.random.default_rng(0)

    def stranger():
        vector = random.normal(size=384).astype(np.float32)
        return sighting(vector / np.linalg.norm(vector), "extra")

    state, lead = StreamState(), stranger()
    for _ in range(4):
        see(state, lead)
    for _ in range(memory.MAX_ENTITIES // 6 + 20):
        see(state, *(stranger() for _ in range(6)))
    assert len(state.entities) == memory.MAX_ENTITIES < state.entities_made
    assert see(state, lead) == ["e1"]


def person(vector, colours, named_by="small"):
    return sighting(vector, "man", named_by).model_copy(update={"colours": pack(colours)})


def after_a_man(other, named_by="small"):
    state = StreamState()
    see(state, person(like(1), like(1), named_by))
    return see(state, other), len(state.doubts)


def test_people_join_only_if_both_their_looks_and_their_colours_match():
    assert after_a_man(person(like(0.85), like(0.97))) == (["e1"], 0)
    assert after_a_man(person(like(0.96), like(0.9))) == (["e2"], 0)
    assert after_a_man(person(like(0.75), like(1))) == (["e2"], 0)
    assert after_a_man(sighting(like(0.9), "figure")) == (["e2"], 0)


def test_an_able_model_is_asked_about_a_lookalike_even_if_it_used_the_name():
    assert after_a_man(person(like(0.96), like(0.9), "full"), "full") == (["e2"], 1)
    assert after_a_man(person(like(0.96), like(1), "full"), "full") == (["e1"], 0)


def test_a_closer_lookalike_does_not_keep_someone_from_their_own_entity():
    state = StreamState()
    see(state, person(like(1), like(0.5)), person(like(0.85), like(1)))
    assert see(state, person(like(1), like(1))) == ["e2"]


def test_a_guess_tips_a_close_call_but_is_never_a_name():
    def guessed(word):
        return sighting(like(0.45), "figure", "detector").model_copy(update={"guess": word})

    ids, state = after_a_fox(guessed("fox"))
    assert (ids, state.entities["e1"].votes) == (["e1"], {"fox": 1, "figure": 0.1})
    assert after_a_fox(guessed("dog"))[1].entities["e2"].name == "figure"


def outcome(cosine, name="vixen", *, has_strap=False, **said):
    """Return what becomes of an able model's sighting, at this cosine to the one known entity."""
    state = StreamState()
    see(state, sighting(like(1), named_by="full"))
    if has_strap:
        claim = NameEvidence(name="Ada Okafor", source="strap", time=0, known_at=0)
        state.entities["e1"] = linking.with_names(state.entities["e1"], [claim], 0)
    ids = see(state, sighting(like(cosine), name, "full", **said))
    return "joined" if ids == ["e1"] else "compared" if state.doubts else "new"


def test_a_character_that_the_model_knew_from_its_picture_needs_no_verdict():
    knew = {"recognised": "e1", "pictured": ["e1"]}
    assert outcome(0.55, **knew) == "joined"
    assert outcome(0.1, **knew) == "compared", "the crops do not bear it out"
    assert outcome(0.55, recognised="e1") == "compared", "it had only a description"
    assert outcome(0.55, has_strap=True, **knew) == "compared"
    assert outcome(0.9, has_strap=True, **knew) == "joined"


def test_nor_does_one_that_it_was_shown_and_took_for_another():
    assert (outcome(0.7), outcome(0.7, pictured=["e1"])) == ("compared", "new")
    assert (outcome(0.9), outcome(0.9, pictured=["e1"])) == ("joined", "compared")
    assert outcome(0.1, "Fox", pictured=["e1"]) == "compared", "it used the name"


def test_a_verdict_needs_descriptions_that_agree_unless_the_crops_all_but_do():
    unlike = {"name": "owl", "description": "Grey feathers."}
    assert (outcome(0.3), outcome(0.6, **unlike)) == ("compared", "new")
    assert outcome(0.85, clarity=None, **unlike) == "compared"


def test_people_are_paired_by_their_descriptions_and_a_man_never_with_a_woman():
    def candidates(name):
        state = StreamState()
        hat = sighting(like(1), "man in hat", "full", description="")
        see(state, hat, sighting(like(0.6), "man in scarf", "full", description=""))
        see(state, sighting(like(0.7, axis=2), name, "full", description=""))
        return [doubt.candidate.name for doubt in state.doubts]

    assert candidates("man with a scarf") == ["man in scarf"]
    assert candidates("woman with a scarf") == []


def test_a_verdict_is_the_same_job_once_its_candidate_has_been_merged():
    _, state = after_a_fox(sighting(like(0.6), "vixen", "full"), named_by="full")
    see(state, sighting(like(0.6), "cub", "full", clarity=None))

    def last_job():
        return VerdictJob(stream="s", recipe="r", doubt=state.doubts[-1])

    before = last_job()
    merged = linking.merge(state.entities["e2"], state.entities["e1"])
    apply_entry(state, MergeDecided(merge=merged))
    assert (before.doubt.candidate.id, last_job().doubt.candidate.id) == ("e2", "e1")
    assert last_job().key == before.key


def test_a_subject_with_no_box_is_not_joined_by_its_background():
    assert outcome(1, clarity=None) == "compared"


def test_the_best_frame_gives_way_to_a_clearly_better_one_or_when_it_expires():
    state = StreamState()

    def best_after(time, clarity):
        look = FrameRegion(time=time, box=(0, 0, 1, 1))
        see(state, sighting(like(1), named_by="full", look=look, clarity=clarity))
        return state.entities["e1"].best_look.time

    assert [best_after(*each) for each in enumerate([0.5, 1.5, 1.6, 0.2])] == [0, 1, 1, 1]
    assert state.entities["e1"].look.time == 0
    apply_entry(state, Expired(everything=Horizon(time=2)))
    assert best_after(5, 0.2) == 5
