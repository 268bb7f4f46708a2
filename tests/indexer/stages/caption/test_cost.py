"""What captions take of an endpoint: the estimate before, and the count after."""

from longtake.app import Library


def estimate(home, **settings):
    with Library(home, vlm_url="http://127.0.0.1:1/v1", vlm_model="able", **settings) as library:
        return library.estimate()


def test_a_local_model_has_no_estimate(library):
    assert library.estimate() is None


def test_the_estimate_follows_the_limits_on_calls_and_pictures(fakes, home):
    free = estimate(home)
    assert free.calls[0] == 140 < 1000 < free.calls[1]
    assert f"140 to {free.calls[1]:,} calls" in free.summary
    held = estimate(home, caption_calls_per_hour=333)
    assert (held.calls, held.input_tokens[0]) == ((140, 333), free.input_tokens[0])
    assert held.input_tokens[1] < free.input_tokens[1] / 3
    assert "caption_calls_per_hour" in held.summary
    assert "about 25 calls" in estimate(home, caption_calls_per_hour=25).summary
    assert estimate(home, frames_per_call=2).input_tokens[1] < free.input_tokens[1]
    assert estimate(home, vlm_ability="small").output_tokens[1] < free.output_tokens[1]
