"""The Gemini API, realtime and Batch, through the google-genai SDK."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, cast

import aiohttp
from google import genai
from google.genai import errors, types
from pydantic.alias_generators import to_camel

from mathbench_common.errors import CallError, Failure
from mathbench_common.http import as_dict, connection_error, lacks_endpoint, status_error, token_count
from mathbench_common.replies import Finish, Reply
from mathbench_judges.backends.base import BatchBackend, JobStatus
from mathbench_judges.config import JudgeConfig
from mathbench_judges.credentials import api_key, basic_auth
from mathbench_judges.messages import Request

_HOSTED = "https://generativelanguage.googleapis.com"
_BLOCKS = ("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "IMAGE_SAFETY", "MODEL_ARMOR")
_FINISHES = {
    "STOP": Finish.STOP,
    "MAX_TOKENS": Finish.CUT_OFF,
    "CONTINUATION": Finish.CUT_OFF,
    **dict.fromkeys(_BLOCKS, Finish.BLOCKED),
}
_ENDED = ("SUCCEEDED", "PARTIALLY_SUCCEEDED", "FAILED", "CANCELLED", "EXPIRED")
# An item of a batch fails with a gRPC code.
_HTTP_STATUS = {3: 400, 5: 404, 7: 403, 8: 429, 9: 400, 11: 400, 16: 401}
_SHORTEST_DEADLINE = 10


class GeminiBackend(BatchBackend):
    max_job_requests = 50_000  # no limit of the service's; it bounds what one expired job can delay
    max_job_bytes = 1_900_000_000

    def __init__(self, config: JudgeConfig) -> None:
        super().__init__(config)
        self._endpoint = config.endpoint or _HOSTED
        # The SDK appends the API version, so one that ends the address is handed over separately.
        versioned = re.fullmatch(r"(.*)/(v1(?:alpha|beta)?)", self._endpoint)
        options = types.HttpOptions(
            base_url=versioned[1] if versioned else self._endpoint,
            api_version=versioned[2] if versioned else None,
            headers=basic_auth(config) or None,
            # The SDK's own retries ignore the server's delays, and would create a batch job several times.
            retry_options=types.HttpRetryOptions(attempts=1),
        )
        # Explicit, because the environment could otherwise select Vertex AI.
        self._client = genai.Client(vertexai=False, api_key=api_key(config), http_options=options)

    async def close(self) -> None:
        await self._client.aio.aclose()
        self._client.close()

    async def check(self) -> list[str]:
        try:
            with self._translated():
                await self._client.aio.models.get(model=self.config.model)
        except CallError as error:
            if self._endpoint.startswith(_HOSTED) or not lacks_endpoint(error):
                raise
        return []

    async def complete(self, request: Request) -> Reply:
        parts = [types.Part.from_bytes(data=image.read(), mime_type=image.mime_type) for image in request.prompt.images]
        content = types.Content(role="user", parts=[*parts, types.Part(text=request.prompt.text)])
        config = types.GenerateContentConfig(
            **self._generation_config(request),
            automatic_continuation=False,  # it would make further billed requests
            automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
            http_options=types.HttpOptions(
                timeout=round(1000 * max(self.config.timeout, _SHORTEST_DEADLINE)),
                extra_body=self.config.extra_body,
            ),
        )
        with self._translated():
            response = await self._client.aio.models.generate_content(
                model=self.config.model, contents=content, config=config
            )
        return _reply(response.model_dump(by_alias=True, exclude_none=True, warnings=False))

    def batch_line(self, request: Request) -> dict[str, Any]:
        parts = [
            {"inlineData": {"mimeType": image.mime_type, "data": image.base64()}} for image in request.prompt.images
        ]
        body = {
            "contents": [{"role": "user", "parts": [*parts, {"text": request.prompt.text}]}],
            "generationConfig": self._generation_config(request),
        }
        return {"key": request.key, "request": _merged(body, self.config.extra_body or {})}

    def batch_result(self, line: dict[str, Any]) -> tuple[str, Reply | CallError]:
        key = str(line.get("key"))
        if error := line.get("error") or line.get("status"):
            code = token_count(as_dict(error).get("code")) or 400
            return key, status_error(code if code >= 400 else _HTTP_STATUS.get(code, 500), error)
        try:
            return key, _reply(as_dict(_camel_case(line.get("response"))))
        except CallError as failure:
            return key, failure

    async def upload(self, file: IO[bytes], name: str) -> str:
        config = types.UploadFileConfig(mime_type="application/jsonl", display_name=name)
        with self._translated():
            uploaded = await self._client.aio.files.upload(file=cast(io.IOBase, file), config=config)
        return _present(uploaded.name, "the uploaded file's name")

    async def create_job(self, file_id: str, name: str) -> str:
        with self._translated():
            job = await self._client.aio.batches.create(
                model=self.config.model,
                src=types.BatchJobSource(file_name=file_id),
                config=types.CreateBatchJobConfig(display_name=name),
            )
        return _present(job.name, "the job's name")

    async def find_job(self, file_id: str, name: str) -> str | None:
        with self._translated():
            async for job in await self._client.aio.batches.list(config={"page_size": 100}):
                if job.display_name == name:
                    return job.name
        return None

    async def job_status(self, job_id: str) -> JobStatus:
        with self._translated():
            job = await self._client.aio.batches.get(name=job_id)
        state = _present(job.state and job.state.value, "the job's state").partition("_STATE_")[2]
        results = job.dest.file_name if job.dest else None
        if state == "SUCCEEDED":
            _present(results, "the job's results")
        return JobStatus(state.lower(), ended=state in _ENDED, files=(results,) if results else ())

    async def download(self, file_id: str, into: IO[bytes]) -> None:
        with self._translated():
            await self._client.aio.files.download(file=file_id, destination=cast(io.IOBase, into))

    def _generation_config(self, request: Request) -> dict[str, Any]:
        thinking: dict[str, Any] | None = None
        if self.config.thinking_level is not None:
            thinking = {"thinkingLevel": self.config.thinking_level.upper()}
        elif self.config.thinking_budget is not None:
            thinking = {"thinkingBudget": self.config.thinking_budget}
        settings = {
            "temperature": request.temperature,
            "seed": request.seed,
            "maxOutputTokens": self.config.max_tokens,
            "topP": self.config.top_p,
            "topK": self.config.top_k,
            "thinkingConfig": thinking,
        }
        return {name: value for name, value in settings.items() if value is not None}

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except errors.APIError as error:
            raise status_error(error.code, error.details, getattr(error.response, "headers", None)) from None
        # The SDK meets a garbled body, or an upload that broke off, with a ValueError or a KeyError.
        except (aiohttp.ClientError, ValueError, KeyError) as error:
            raise connection_error(error, self._endpoint) from None


def _present(value: str | None, what: str) -> str:
    if not value:
        raise CallError(f"the server's reply lacks {what}", Failure.TRANSIENT)
    return value


def _reply(response: dict[str, Any]) -> Reply:
    if not response.keys() & {"candidates", "promptFeedback", "usageMetadata", "modelVersion"}:
        raise CallError("the reply holds no response")
    candidate = as_dict(next(iter(response.get("candidates") or ()), None))
    parts = map(as_dict, as_dict(candidate.get("content")).get("parts") or ())
    texts = [part["text"] for part in parts if isinstance(part.get("text"), str) and not part.get("thought")]
    usage = as_dict(response.get("usageMetadata"))
    billed = [token_count(usage.get(name)) or 0 for name in ("candidatesTokenCount", "thoughtsTokenCount")]
    return Reply(
        text="".join(texts) if texts else None,
        finish=_FINISHES.get(candidate.get("finishReason", ""), Finish.OTHER) if candidate else Finish.BLOCKED,
        model_version=response.get("modelVersion"),
        input_tokens=token_count(usage.get("promptTokenCount")),
        output_tokens=sum(billed) if usage else None,
    )


def _camel_case(value: object) -> object:
    """Protocol buffers' JSON may spell a field either way."""
    if isinstance(value, dict):
        return {to_camel(name) if "_" in name else name: _camel_case(item) for name, item in value.items()}
    return [_camel_case(item) for item in value] if isinstance(value, list) else value


def _merged(base: dict[str, Any], extra: dict[str, Any]) -> dict[str, Any]:
    """Add `extra_body` to a batch request as the SDK adds it to a realtime one."""
    merged = dict(base)
    for given, value in extra.items():
        name = to_camel(given) if "_" in given and to_camel(given) in base else given
        nested = isinstance(value, dict) and isinstance(base.get(name), dict)
        merged[name] = _merged(base[name], value) if nested else value
    return merged
