"""The replies that an able model would give for each response schema, about `fakes`' footage."""

import base64

from longtake.core.media.pictures import from_jpeg
from longtake.indexer.stages.caption.able import SHEET_LABEL
from tests.support.fakes import CREATURES
from tests.support.media.programme import colour_of

COLOUR_OF = {creature: colour for colour, creature in CREATURES.items()}


def subject(name, **fields):
    box = {"left": 280, "top": 280, "right": 720, "bottom": 920}
    usual = {"known": 0, "kind": "creature", "description": "", "frame": 1, "clear": True}
    return {"name": name} | usual | box | fields


def pictures(call):
    urls = [part["image_url"]["url"] for part in call.parts if "image_url" in part]
    return [from_jpeg(base64.b64decode(url.partition(",")[2])) for url in urls]


def has_sheet(call):
    return call.parts[0].get("text") == SHEET_LABEL


def scene_colours(call):
    """Return the colours of a caption call's frames, without the sheet of known characters."""
    return [colour_of(picture) for picture in pictures(call)[has_sheet(call) :]]


def sheet_colours(call, cells):
    """Return the colours of the crops in a call's first picture, which has one row of them."""
    sheet = pictures(call)[0]
    lefts = range(0, sheet.width, sheet.width // cells)
    return [colour_of(sheet.crop((left + 20, 40, left + 84, 100))) for left in lefts]


def filled(call):
    match call.form:
        case "Description":
            name = CREATURES[scene_colours(call)[0]]
            known = [e["number"] for e in call.data.get("known", []) if e["name"] == name]
            found = subject(name, known=min(known, default=0), description=COLOUR_OF[name])
            return {"subjects": [found], "brief": f"The {name} rests.", "details": "It is calm."}
        case "Viewed":
            return {"answer": " ".join(dict.fromkeys(call.colours)), "moments": []}
        case "Restated":
            return {"question": f"{call.data['question']} {call.data['earlier'][-1]['question']}"}
        case "Comparison":
            first, second = sheet_colours(call, 2)
            return {"reasoning": "Compared.", "same": first == second}
    return _of_mr_video(call, call.data) or _of_hicrew(call, call.data)


def _asked_about(data):
    names = [name for name in COLOUR_OF if name in data["question"]]
    scenes = ((e, e.get("caption", "")) for e in data["scenes"])
    return [
        scene["scene"]
        for scene, caption in scenes
        if any(name in caption for name in names)
        or any(name in data["question"] for name in scene.get("present", ()))
    ]


def _plan_for(question):
    tasks = {"How many": "count", "first": "order", "say": "read"}
    return {
        "task": next((tasks[word] for word in tasks if word in question), "look"),
        "unit": "shots" if "shots" in question else "events",
        "side": next((side for side in ("before", "after") if side in question), "neither"),
    }


def _as_answer(words, data):
    return next((letter for letter, text in data["options"].items() if text == words), words)


def _of_mr_video(call, data):
    question = data["question"]
    match call.form:
        case "Reading":
            found = [
                {"scene": n, "why": "It is there.", "confidence": 0.9} for n in _asked_about(data)
            ]
            return {"reasoning": "Read.", "candidates": found, "subjects": [], "open_points": ""}
        case "Aim":
            return {
                "reasoning": "Merged.",
                "candidates": [e["number"] for e in data["candidates"] if e["confidence"] > 0.8],
                "subjects": [],
                **_plan_for(question),
                **({"task": "compare"} if "same" in question else {}),
                "local_query": "What colour is it?",
                "global_query": "Is it the same one?",
            }
        case "Seen":
            colours = " ".join(dict.fromkeys(call.colours))
            return {
                "observation": colours,
                "relevant": True,
                "clearest_at": "",
                "answer": _as_answer(colours, data),
                "confidence": 0.9,
                "look_again": "",
            }
        case "Sightings":
            firsts = {colour: call.colours.index(colour) + 1 for colour in call.colours}
            seen = [{"what": CREATURES[e], "first_picture": at} for e, at in firsts.items()]
            return {"observation": "Listed.", "sightings": seen}
        case "Settled":
            observations = data["observations"]
            answer = next((e["seen"].split(",")[0] for e in observations if "seen" in e), "")
            return {
                "reasoning": "Settled.",
                "answered": True,
                "answer": answer,
                "choice": _as_answer(answer, data) if data["options"] else "",
                "evidence": [each["number"] for each in observations],
                "quotes": [],
                "certain": True,
            }
        case "Tally":
            shown = [n for n, e in enumerate(call.colours, 1) if CREATURES[e] in question]
            marked = {"what": call.colours[-1], "first_picture": min(shown, default=0)}
            occurrences = [marked | {"last_picture": max(shown)}] if shown else []
            return {"observation": "Marked.", "occurrences": occurrences}
        case "Counted":
            distinct = [{"numbers": [each["number"]]} for each in data["occurrences"]]
            return {"reasoning": "All differ.", "distinct": distinct}


def _of_hicrew(call, data):
    question = data["question"]
    match call.form:
        case "Classified":
            kinds = {"Why": "causal", "after": "temporal"}
            return {
                "reasoning": "Planned.",
                "kind": next((kinds[word] for word in kinds if word in question), "descriptive"),
                **_plan_for(question),
                "about_now": "now" in question,
                "agents": ["visual", "text"],
            }
        case "Ordered":
            return {"reasoning": "Words are cheaper.", "order": ["text", "visual"]}
        case "Grades":
            return {"scenes": [{"scene": number, "relevance": 3} for number in _asked_about(data)]}
        case "Brief":
            return {"look_for": "Its colour."}
        case "FrameCaptions":
            pictures = enumerate(call.colours, 1)
            return {"captions": [{"picture": n, "caption": f"{e} {n}"} for n, e in pictures]}
        case "Summary":
            return {"summary": data["captions"][0]["caption"].split()[0]}
        case "Agreement":
            return {"reasoning": "One story.", "agree": True}
        case "Opinion" | "Verdict":
            creature = next(each for each in COLOUR_OF if each in question)
            scenes = [e["scene"] for e in data["timeline"] if creature in (e["caption"] or "")]
            shared = {"reasoning": "So it is.", "evidence": scenes, "query": "What colour is it?"}
            if call.form == "Verdict":
                verdict = {"supported": True, "answer": data["proposed"] or "", "check": []}
                return shared | verdict | {"quotes": [], "certain": True}
            guess = {"answer": _as_answer(COLOUR_OF[creature], data), "confidence": 0.8}
            return shared | {"answers": [guess], "strength": 0.5, "check": scenes}
