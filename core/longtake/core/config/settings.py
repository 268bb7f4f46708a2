"""Defines every setting and the checks between settings, and reads `LONGTAKE_*` variables."""

import json
import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_origin
from urllib.parse import quote

import platformdirs
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    PositiveInt,
    SecretStr,
    model_validator,
)

from longtake.core.config import faces, voices
from longtake.core.config.field_types import (
    AbsolutePath,
    AnyCase,
    Brokers,
    BucketUrl,
    ExtraBody,
    ExtraHeaders,
    Key,
    Mechanism,
    SourceRoot,
    Terms,
    Url,
)
from longtake.core.errors import InputError
from longtake.core.schema.retention import Limit, Retention
from longtake.core.stage_fields import with_stage_flags
from longtake.core.text import urls
from longtake.core.text.ages import Age
from longtake.core.text.languages import language_code
from longtake.core.text.stream_names import check_name
from longtake.core.text.vocabulary import digest_of

PREFIX = "LONGTAKE_"
_PLAIN_LISTS = ("kafka_brokers", "vocabulary")
_JSON_FORMS: dict[object, str] = {list: 'a list as ["one", "two"]', dict: 'it as {"name": "value"}'}
Ability = Literal["full", "small"]
DEFAULT_FRAME_MODEL = "google/siglip2-base-patch16-224"
DEFAULT_VLM_MODEL = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"


def read_variables(model: type[BaseModel]) -> dict[str, Any]:
    """Read a model's fields from `LONGTAKE_*` variables. pydantic-settings is slow to import."""
    variables = {name.upper(): value for name, value in os.environ.items() if value}
    found = {}
    for name, definition in model.model_fields.items():
        if (text := variables.get(PREFIX + name.upper())) is not None:
            form = _JSON_FORMS.get(get_origin(definition.annotation))
            is_json = form and name not in _PLAIN_LISTS
            try:
                found[name] = json.loads(text) if is_json else text
            except (ValueError, RecursionError):
                raise InputError(
                    f"bad setting {name} ({PREFIX}{name.upper()}): write {form}"
                ) from None
    return found


def default_home() -> Path:
    return platformdirs.user_data_path("longtake")


@dataclass(frozen=True)
class EndpointSettings:
    """The address, model and key of an OpenAI-compatible endpoint that the user named."""

    role: Literal["VLM", "LLM"]
    """Which settings, `vlm_*` or `llm_*`, an error about this endpoint tells the user to fix."""
    url: str
    model: str
    key: SecretStr | None
    ability: Ability
    headers: Mapping[str, SecretStr] = field(default_factory=dict)
    extra_body: Mapping[str, JsonValue] = field(default_factory=dict)
    is_saved: bool = False
    """Whether it was set in the library, so that no variable can correct it."""

    def advise(self, advice: str) -> str:
        """Word advice for an error, naming each `{url}`, `{model}`, `{key}` and `{headers}`."""
        role = "vision" if self.role == "VLM" else "language"
        names = {
            name: f"the {role} endpoint's {name}"
            if self.is_saved
            else f"{PREFIX}{self.role}_{name.upper()}"
            for name in ("url", "model", "key", "headers")
        }
        where = " (in the Models view, or with `longtake models set`)" if self.is_saved else ""
        return advice.format(**names) + where


@with_stage_flags
class ListedStream(BaseModel):
    """A live source that `serve` keeps running."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    name: str
    url: SecretStr
    user: str | None = None
    password: SecretStr | None = None
    headers: dict[str, SecretStr] = {}
    captions: bool = True
    speech: bool = True
    ocr: bool = True
    people: bool | None = None
    audio_track: PositiveInt | None = None
    programme: PositiveInt | None = None
    keep: Age | None = None
    vocabulary: Terms | None = None

    @model_validator(mode="after")
    def _validate(self) -> Self:
        try:
            check_name(self.name)
            urls.parse(self.address)
            urls.check_headers(self.plain_headers)
        except InputError as error:
            raise ValueError(f"for {self.name[:40]!r}, {error}") from None
        return self

    @property
    def address(self) -> str:
        """The URL, with the login in it."""
        url = self.url.get_secret_value().strip()
        if self.user is None and self.password is None:
            return url
        login = (self.user or "", self.password.get_secret_value() if self.password else "")
        userinfo = ":".join(quote(part, safe="") for part in login)
        return urls.without_login(url).replace("://", f"://{userinfo}@", 1)

    @property
    def plain_headers(self) -> dict[str, str]:
        return {name: value.get_secret_value().strip() for name, value in self.headers.items()}


class Settings(BaseModel):
    """Every setting. `make docs` writes each field's docstring into the manual."""

    model_config = ConfigDict(
        extra="forbid",
        validate_default=True,
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
    )

    home: AbsolutePath = Field(default_factory=default_home)
    """The library's folder. By default `~/.local/share/longtake`, or on macOS
    `~/Library/Application Support/longtake`."""
    url: Url | None = None
    """A running service to use in place of the folder."""
    token: Key | None = None
    """The token to send to `url`. For the process that serves, one more token to accept."""
    read_token: Key | None = None
    """A token that can look, and change nothing."""
    source_roots: list[SourceRoot] = []
    """Folders, and `s3://bucket/prefix` addresses, whose files may be named with `token`."""
    source_hosts: list[str] = []
    """Hosts whose URLs may be named with `token`, as `camera.local` or `*.cdn.example:443`."""
    webhook_hosts: list[str] = []
    """Hosts to which a watch that is added with `token` may send alerts, written likewise."""
    streams: list[ListedStream] = []
    """Live sources for `serve` to keep running."""
    stall_seconds: float = Field(default=10, ge=1, le=120)
    """How long a live source may send nothing before it is dialled again."""
    max_live_streams: int = Field(default=100, ge=1)
    """How many live streams may run at once."""
    people: bool = False
    """Recognise faces and voices in each source that is added, unless it is added with them off."""
    server_names: list[str] = []
    """Host names that the API answers to, beside loopback's and `--host`."""
    qdrant_url: Url | None = None
    """A Qdrant server to hold the index."""
    qdrant_key: Key | None = None
    """That server's key."""
    # With the length in it, the pattern would take a tenth of a second to compile.
    qdrant_collection: str = Field(
        default="longtake", pattern=r"^[A-Za-z0-9][\w-]*$", max_length=200
    )
    """The collection there."""
    archive_url: BucketUrl | None = None
    """`s3://bucket/prefix`, to hold the archive."""

    kafka_brokers: Brokers = []
    """`host:port` addresses, with commas between. Needs `archive_url` and `qdrant_url`."""
    kafka_prefix: str = Field(default="longtake", pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,199}$")
    """Begins the name of each topic and consumer group."""
    kafka_partitions: int = Field(default=12, ge=1, le=1000)
    """For each topic, and so the most workers of a role that get work. Raising it adds some."""
    kafka_replicas: int = Field(default=1, ge=1, le=10)
    """For new topics. Writes go on while one replica of several is down."""
    kafka_retention_hours: float = Field(default=24, ge=1, le=100_000)
    """For new topics. Dead letters are kept for at least 14 days."""
    kafka_session_seconds: float = Field(default=15, ge=1, le=120)
    """How long a worker may be silent before its work moves. By default, brokers refuse under 6."""
    kafka_tls: bool = False
    """Use TLS, with the system's authorities. Naming a certificate also turns it on."""
    kafka_ca_file: AbsolutePath | None = None
    """The authority to trust, as PEM."""
    kafka_cert_file: AbsolutePath | None = None
    """The client's certificate, as PEM."""
    kafka_key_file: AbsolutePath | None = None
    """Its unencrypted key, as PEM."""
    kafka_user: str | None = None
    """A SASL login's name."""
    kafka_password: SecretStr | None = None
    """Its password."""
    kafka_mechanism: Mechanism = "SCRAM-SHA-512"
    """Its mechanism."""
    spool_gigabytes: float = Field(default=10, gt=0, le=100_000)
    """The live footage that an ingest worker keeps under `home` while S3 is down."""

    frame_model: str = DEFAULT_FRAME_MODEL
    """Embeds frames and queries: any open_clip model."""
    text_model: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    """Embeds captions, speech and text on screen."""
    rerank_model: str = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
    """Re-ranks speech and text for a search or a question: a cross-encoder with one score."""
    reader_model: str = "google/flan-t5-large"
    """Answers from speech and text where no able model is set: a FLAN-T5 of any size."""
    speech_model: str = "small"
    """Whisper's size, or a repository or folder."""
    speech_language: Annotated[str | None, AfterValidator(language_code)] = None
    """A code such as `en`. By default it is detected."""
    vocabulary: Terms = []
    """Names and terms that may be said in any stream, with commas between, or a file of them."""
    face_detector: Annotated[str, AfterValidator(faces.checked_detector)] = faces.DLIB
    """Finds faces: `dlib`, or a YuNet file, as a path or as the hub's `owner/name/file.onnx`."""
    face_embedder: Annotated[str, AfterValidator(faces.checked_embedder)] = faces.DLIB
    """Makes their prints: `dlib`, or such a file after `sface:` or `arcface:`."""
    face_same_person: float | None = Field(default=None, gt=0, lt=1)
    """The least similarity at which two faces are joined. By default, the embedder's own."""
    face_close_call: float | None = Field(default=None, gt=0, lt=1)
    """The lower similarity from which joining them is suggested."""
    voice_model: Annotated[str, AfterValidator(voices.checked_model)] = voices.RESEMBLYZER
    """Makes voices' prints: `resemblyzer`, or an ONNX file of 3D-Speaker or WeSpeaker."""
    voice_same_speaker: float | None = Field(default=None, gt=0, lt=1)
    """The least mean similarity of one speaker's short pieces. By default, the model's own."""
    voice_same_person: float | None = Field(default=None, gt=0, lt=1)
    """The least similarity at which the voices of two streams are joined."""
    voice_close_call: float | None = Field(default=None, gt=0, lt=1)
    """The lower similarity from which joining them is suggested."""
    vlm_url: Url | None = None
    """The endpoint that sees frames, in place of the local model."""
    vlm_model: str | None = None
    """Its model. With no `vlm_url`, a Hugging Face repository or a folder, to run locally."""
    vlm_key: Key | None = None
    """Its key."""
    vlm_ability: Annotated[Ability | None, AnyCase] = None
    """Which steps it is given. By default `full`, except for the default local model."""
    vlm_headers: ExtraHeaders = {}
    """More headers to send to it. Their values are kept secret, like the key."""
    vlm_extra_body: ExtraBody = {}
    """More fields for each request to it, such as `reasoning_effort`. A null removes a field."""
    llm_url: Url | None = None
    """The endpoint that reasons. By default the VLM's, whose key goes to its own address only."""
    llm_model: str | None = None
    """Its model."""
    llm_key: Key | None = None
    """Its key."""
    llm_ability: Annotated[Ability | None, AnyCase] = None
    """Which steps it is given. By default `full` for an endpoint."""
    llm_headers: ExtraHeaders = {}
    """More headers to send to it. By default the VLM's, if it has the same address."""
    llm_extra_body: ExtraBody = {}
    """More fields for each request to it. By default the VLM's, if it has the same address."""
    endpoint_timeout: float = Field(default=120, gt=0, le=3600)
    """Seconds to wait for a reply."""
    endpoint_concurrency: int = Field(default=4, ge=1, le=64)
    """Calls at once, for captions and for each question or summary."""
    frames_per_call: int | None = Field(default=None, ge=1, le=32)
    """The most frames in one call. By default 16, or 8 locally, or as many as are found to fit."""
    device: Annotated[Literal["auto", "cpu", "cuda", "mps"], AnyCase] = "auto"
    """Where the local models run. `auto` takes a GPU where there is one."""
    caption_calls_per_hour: int | None = Field(default=None, ge=2, le=1_000_000)
    """The most calls to the vision model for an hour of one stream's footage."""
    summary_max_calls: int = Field(default=600, ge=1)
    """The most calls for one summary. The default is enough for a day of footage."""
    ask_max_calls: int = Field(default=120, ge=1)
    """The most calls for one question. A request may ask for fewer."""
    ask_max_frames: int = Field(default=256, ge=1)
    """The same for frames."""
    ask_max_tokens: int = Field(default=500_000, ge=1)
    """The same for tokens."""

    keep_video: Age | None = None
    """The age, such as `12h`, `7d` or `6 months`, at which a stream's video is deleted."""
    keep_video_gigabytes: float | None = Field(default=None, gt=0)
    """The size past which a stream's oldest video is deleted."""
    keep_all: Age | None = None
    """The age at which keyframes, captions, entities and alerts go too."""
    keep_all_gigabytes: float | None = Field(default=None, gt=0)
    """The size past which they do."""
    min_free_gigabytes: float | None = Field(default=None, ge=0)
    """Recording waits while the disk has less free. By default 1, or a tenth of a disk under 10
    GB."""
    overwrite_oldest_video: bool = False
    """On a full disk, delete the library's oldest video so that recording goes on."""

    clip_seconds: float = Field(default=4, ge=1, le=30)
    """The length to aim at for a new stream's clips."""
    log_level: Annotated[Literal["debug", "info", "warning", "error"], AnyCase] = "info"
    """The least level that is logged."""

    @property
    def vlm(self) -> EndpointSettings | None:
        if not (self.vlm_url and self.vlm_model):
            return None
        return EndpointSettings(
            "VLM",
            self.vlm_url,
            self.vlm_model,
            self.vlm_key,
            self.vlm_ability or "full",
            self.vlm_headers,
            self.vlm_extra_body,
            self._is_saved("vlm_url"),
        )

    @property
    def llm(self) -> EndpointSettings | None:
        """The LLM's endpoint, by default the VLM's. The VLM's secrets go to no other address."""
        shared = self.vlm if self.llm_url in (None, self.vlm_url) else None
        headers = self.llm_headers or (shared.headers if shared else {})
        extra_body = self.llm_extra_body or (shared.extra_body if shared else {})
        if self.llm_url and self.llm_model:
            key = self.llm_key or (self.vlm_key if self.llm_url == self.vlm_url else None)
            return EndpointSettings(
                "LLM",
                self.llm_url,
                self.llm_model,
                key,
                self.llm_ability or "full",
                headers,
                extra_body,
                self._is_saved("llm_url"),
            )
        if not (vlm := self.vlm):
            return None
        ability = self.llm_ability or ("full" if self.llm_model else vlm.ability)
        role: Literal["VLM", "LLM"] = "LLM" if self.llm_key or self.llm_headers else "VLM"
        return EndpointSettings(
            role,
            vlm.url,
            self.llm_model or vlm.model,
            self.llm_key or vlm.key,
            ability,
            headers,
            extra_body,
            vlm.is_saved,
        )

    def _is_saved(self, name: str) -> bool:
        """Say whether a setting is of a saved endpoint, which only `LoadedSettings` has."""
        return False

    @property
    def named_vlm(self) -> tuple[str, Ability] | None:
        """The name and ability of the local vision model, unless that is the default one."""
        if self.vlm_url or not self.vlm_model:
            return None
        if self.vlm_model == DEFAULT_VLM_MODEL and self.vlm_ability != "full":
            return None
        return self.vlm_model, self.vlm_ability or "full"

    @property
    def archive_folder(self) -> Path:
        """Where the archive is, unless `archive_url` is set."""
        return self.home / "archive"

    @property
    def retention(self) -> Retention:
        return Retention(
            Limit(self.keep_video, self.keep_video_gigabytes),
            Limit(self.keep_all, self.keep_all_gigabytes),
            self.overwrite_oldest_video,
        )

    def model_choices(self) -> dict[str, str]:
        """Name the models in use, so that two processes can check that theirs are the same."""
        chats = {"vlm": self.vlm, "llm": self.llm}
        speech = f"{self.speech_model} ({self.speech_language or 'any language'})"
        speech += f", vocabulary {digest_of(self.vocabulary)}" if self.vocabulary else ""
        local = {"frames": self.frame_model, "text": self.text_model, "speech": speech}
        local |= {"rerank": self.rerank_model, "reader": self.reader_model}
        here = dict.fromkeys(chats, "local")
        if self.named_vlm:
            name, ability = self.named_vlm
            here = {"vlm": f"{name} ({ability})", "llm": f"{name} ({self.llm_ability or ability})"}
        return local | {
            role: f"{chat.model} at {chat.url} ({chat.ability})" if chat else here[role]
            for role, chat in chats.items()
        }

    @model_validator(mode="before")
    @classmethod
    def _add_variables(cls, given: dict[str, Any]) -> dict[str, Any]:
        return read_variables(cls) | given

    def voice_thresholds(self) -> voices.VoiceThresholds:
        given = self.voice_same_speaker, self.voice_close_call, self.voice_same_person
        return voices.voice_thresholds(self.voice_model, *given)

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        self.voice_thresholds()
        faces.face_thresholds(self.face_embedder, self.face_same_person, self.face_close_call)
        if self.vlm_url and not self.vlm_model:
            raise ValueError("LONGTAKE_VLM_URL is set, so name its model in LONGTAKE_VLM_MODEL")
        if self.llm_url and not self.llm_model:
            raise ValueError("LONGTAKE_LLM_URL is set, so name its model in LONGTAKE_LLM_MODEL")
        if not self.vlm_model and self.vlm_ability == "full":
            raise ValueError(
                "the default vision model is small; set LONGTAKE_VLM_MODEL, and for an endpoint "
                "LONGTAKE_VLM_URL"
            )
        if self.vlm_model and not self.vlm_url:
            if self.vlm_key or self.vlm_headers or self.vlm_extra_body:
                raise ValueError(
                    "the VLM's settings describe an endpoint; set LONGTAKE_VLM_URL too"
                )
            if "/" not in self.vlm_model:
                raise ValueError(
                    "for an endpoint's model, set LONGTAKE_VLM_URL too; for a local one, write "
                    "LONGTAKE_VLM_MODEL as OWNER/NAME or as a path, such as ./folder"
                )
        wants_endpoint = self.llm_model or (self.llm_ability == "full" and not self.named_vlm)
        if wants_endpoint and not (self.llm_url or self.vlm_url):
            raise ValueError("the LLM's settings describe an endpoint; set LONGTAKE_LLM_URL too")
        if self.read_token and self.read_token == self.token:
            raise ValueError("LONGTAKE_READ_TOKEN is the same as LONGTAKE_TOKEN; change one")
        for name, count in Counter(stream.name for stream in self.streams).most_common(1):
            if count > 1:
                raise ValueError(f"two of the streams are named {name!r}; rename one")
        if self.kafka_brokers and not (self.archive_url and self.qdrant_url):
            raise ValueError("a cluster needs LONGTAKE_ARCHIVE_URL and LONGTAKE_QDRANT_URL too")
        if bool(self.kafka_user) != bool(self.kafka_password):
            raise ValueError("set both LONGTAKE_KAFKA_USER and LONGTAKE_KAFKA_PASSWORD, or neither")
        if self.kafka_key_file and not self.kafka_cert_file:
            raise ValueError("LONGTAKE_KAFKA_KEY_FILE is set, so set LONGTAKE_KAFKA_CERT_FILE too")
        return self
