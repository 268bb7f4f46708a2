"""The network that answers a question from a passage: FLAN-T5, run by CTranslate2."""

import math
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import ctranslate2
import numpy as np
from tokenizers import Tokenizer

from longtake.core.models.local.model_files import converted
from longtake.core.models.local.torch_runtime import THREADS_PER_CALL
from longtake.core.models.protocols import Reading
from longtake.core.models.scheduler import CONCURRENT_CALLS, compute_slot

# The model was trained to give this word where a passage has no answer.
_NO_ANSWER = "unanswerable"
_NOT_SAID = "it does not say"
_ANSWER = f'Answer from the text above. If it does not say, reply "{_NO_ANSWER}". {{question}}'
_STATES = 'Does the text above state the answer to the question "{question}"? Yes or no?'
_CHOOSE = "Going only by the text above: {question}\nOPTIONS:\n{options}"
_SUPPORTS = '{passage}\n\nBased on that, can we conclude that "{description}"? Yes or no?'
_YES, _NO = ("\u2581Yes", "\u2581yes"), ("\u2581No", "\u2581no")
_TRANSLATE = "Translate to English: {text}"
_ALTERNATIVES = 4
_MAX_ANSWER_TOKENS, _MAX_TRANSLATED_TOKENS = 24, 64
# Twice what it was trained on. The start of a longer prompt is left out.
_MAX_PROMPT_TOKENS = 1024
_PUNCTUATION = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"", "\u00bf\u00a1")
_SPECIAL_TOKEN = re.compile(r"<(?=/s>|pad>|unk>|extra_id_)")


class FlanT5:
    """A FLAN-T5 model of any size, in 8-bit integers on the processor."""

    def __init__(self, folder: Path, _device: str) -> None:
        with converted(folder, "reader", "int8") as ready:
            self._tokenizer = Tokenizer.from_file(str(ready / "tokenizer.json"))
            self._network = ctranslate2.Translator(
                str(ready), compute_type="int8", intra_threads=THREADS_PER_CALL * CONCURRENT_CALLS
            )
        self._tokenizer.enable_truncation(_MAX_PROMPT_TOKENS, direction="left")
        self._ids = self._tokenizer.get_vocab()
        self._known = set("".join(self._ids))

    def read(self, question: str, passage: str) -> Reading:
        prompt = f"{passage}\n\n{_ANSWER.format(question=question)}"
        answers = self._replies(prompt, _ALTERNATIVES, _MAX_ANSWER_TOKENS)
        return Reading(no_answer=answers.pop(_NO_ANSWER, 0), answers=answers)

    def states(self, question: str, passage: str) -> float:
        replies = self._replies(f"{passage}\n\n{_STATES.format(question=question)}", 2, 1)
        return replies.get("Yes", 0)

    def choose(self, question: str, passage: str, options: Sequence[str]) -> list[float]:
        replies = [*options, _NOT_SAID]
        listed = "\n".join(f"- {reply}" for reply in replies)
        prompt = self._tokens(f"{passage}\n\n{_CHOOSE.format(question=question, options=listed)}")
        # The model copies an option once it has begun it, so a long one is no less likely.
        chances = []
        for reply in replies:
            with compute_slot():
                (scored,) = self._network.score_batch([prompt], [self._tokens(reply)[:-1]])
            chances.append(math.exp(sum(scored.log_probs)))
        return [chance / (sum(chances) or 1) for chance in chances[:-1]]

    def supports(self, description: str, passages: Sequence[str]) -> list[float]:
        prompts = [_SUPPORTS.format(passage=text, description=description) for text in passages]
        with compute_slot():
            results = self._network.translate_batch(
                [self._tokens(prompt) for prompt in prompts],
                beam_size=1,
                max_decoding_length=1,
                return_logits_vocab=True,
            )
        logits = np.array([np.array(result.logits[0][0]) for result in results])
        yes, no = (logits[:, [self._ids[token] for token in reply]] for reply in (_YES, _NO))
        odds: list[float] = (np.logaddexp.reduce(yes, 1) - np.logaddexp.reduce(no, 1)).tolist()
        return odds

    def translate(self, text: str) -> tuple[str, float]:
        (reply,) = self._replies(_TRANSLATE.format(text=text), 1, _MAX_TRANSLATED_TOKENS).items()
        return reply

    def _replies(self, prompt: str, count: int, max_tokens: int) -> dict[str, float]:
        """Return a greedy reply from each of the likeliest first tokens, with its probability."""
        with compute_slot():
            (result,) = self._network.translate_batch(
                [self._tokens(prompt)],
                beam_size=1,
                num_hypotheses=count,
                return_alternatives=count > 1,
                max_decoding_length=max_tokens,
                length_penalty=0,
                return_scores=True,
            )
        replies: dict[str, float] = {}
        for tokens, score in zip(result.hypotheses, result.scores, strict=True):
            reply = self._tokenizer.decode([self._ids[token] for token in tokens]).strip()
            replies[reply] = replies.get(reply, 0) + math.exp(score)
        return replies

    def _tokens(self, text: str) -> list[str]:
        """Tokenise a text, less the accents that the vocabulary lacks."""
        plain = _SPECIAL_TOKEN.sub("< ", text.translate(_PUNCTUATION))
        letters = (c if c in self._known else unicodedata.normalize("NFD", c)[0] for c in plain)
        tokens: list[str] = self._tokenizer.encode("".join(letters)).tokens
        return tokens
