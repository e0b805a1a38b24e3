"""Finds a model, or says in a line why not. With no network, the hub's client would retry each file for a while."""

import logging
from pathlib import Path

from huggingface_hub import constants, errors, get_hf_file_metadata, hf_hub_url, try_to_load_from_cache

from formwork.engine.settings import ModelSettings
from formwork.errors import StartupError

log = logging.getLogger(__name__)

_CONFIG = "config.json"
_PATIENCE_SECONDS = 20


def located(settings: ModelSettings) -> ModelSettings:
    """The settings to load it with. Where the hub does not offer it, they name the folder of an earlier download."""
    name, revision = settings.model, settings.revision
    if Path(name).is_dir():
        if not Path(name, _CONFIG).exists():
            raise StartupError(f"the folder has no {_CONFIG}, so it holds no model for transformers.")
        return settings
    try:
        get_hf_file_metadata(hf_hub_url(name, _CONFIG, revision=revision), timeout=_PATIENCE_SECONDS)
    except errors.HFValidationError as error:
        raise StartupError("there is no folder of that name.") from error
    except Exception as error:  # the client's transport has no error type that lasts from release to release
        downloaded = try_to_load_from_cache(name, _CONFIG, revision=revision)
        if not isinstance(downloaded, str):
            raise StartupError(_cause(error, revision)) from error
        log.info("The hub does not offer %s now, so its earlier download is used", name)
        return settings.model_copy(update={"model": str(Path(downloaded).parent)})
    return settings


def _cause(error: Exception, revision: str | None) -> str:
    match error:
        case errors.GatedRepoError():
            return "it is gated. Accept its terms on the hub, and set HF_TOKEN."
        case errors.RevisionNotFoundError():
            return f"it has no revision {revision}."
        case errors.RepositoryNotFoundError() | errors.EntryNotFoundError():
            return "no folder and no model on the hub has that name. A private one needs HF_TOKEN."
        case errors.HfHubHTTPError():
            return f"no folder has that name, and {constants.ENDPOINT} answers {error.response.status_code} for it."
    detail = str(error).strip().partition("\n")[0]
    return f"it is not downloaded, and {constants.ENDPOINT} cannot be reached: {detail}"
