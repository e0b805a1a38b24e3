"""Says in a line why a model is not to be had. The hub's client would retry for half a minute, and then say more."""

from pathlib import Path

from huggingface_hub import constants, errors, get_hf_file_metadata, hf_hub_url, try_to_load_from_cache

from formwork.engine.settings import ModelSettings
from formwork.errors import StartupError

_CONFIG = "config.json"


def require_model(settings: ModelSettings) -> None:
    name, revision = settings.model, settings.revision
    if Path(name).is_dir():
        if not Path(name, _CONFIG).exists():
            raise StartupError(f"the folder has no {_CONFIG}, so it holds no model for transformers.")
        return
    try:
        if not isinstance(try_to_load_from_cache(name, _CONFIG, revision=revision), str):
            get_hf_file_metadata(hf_hub_url(name, _CONFIG, revision=revision))
    except errors.HFValidationError as error:
        raise StartupError("there is no folder of that name.") from error
    except errors.GatedRepoError as error:
        raise StartupError("it is gated. Accept its terms on the hub, and set HF_TOKEN.") from error
    except errors.RevisionNotFoundError as error:
        raise StartupError(f"it has no revision {revision}.") from error
    except (errors.RepositoryNotFoundError, errors.EntryNotFoundError) as error:
        raise StartupError("no folder and no model on the hub has that name. A private one needs HF_TOKEN.") from error
    except Exception as error:  # the client's transport has no error type that lasts from release to release
        cause = str(error).strip().partition("\n")[0]
        raise StartupError(f"it is not downloaded, and {constants.ENDPOINT} cannot be reached: {cause}") from error
