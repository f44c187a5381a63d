"""Why a model's files could not be fetched or read, in words that say what to do about it."""

import errno
import pickle
from collections.abc import Iterator

from huggingface_hub import constants, errors


def reason(failure: str, error: BaseException) -> str:
    """`failure` says what was being read. A cause that is not the fault of those files stands by itself."""
    for cause in _chain(error):
        if isinstance(cause, errors.GatedRepoError):
            return (
                "it is gated on the hub: accept its terms on its page there, and then log in with `hf auth login` "
                "or set HF_TOKEN"
            )
        if isinstance(cause, errors.RevisionNotFoundError):
            return "the hub has no such revision of it; name a branch, a tag or a commit"
        if isinstance(cause, errors.RepositoryNotFoundError):
            return "there is no such model on the hub or in a folder; for a private one, log in with `hf auth login`"
        # Of weights, transformers says only that the model seems to have none.
        is_unseen = constants.is_offline_mode() and "does not appear to have" in str(cause)
        if is_unseen or isinstance(cause, errors.LocalEntryNotFoundError):
            why = "HF_HUB_OFFLINE is set" if constants.is_offline_mode() else "the hub cannot be reached or refuses"
            return f"it is not wholly downloaded, and {why}; fetch it with `hf download`, or name a folder that has it"
        if isinstance(cause, OSError) and cause.errno in (errno.ENOSPC, errno.EDQUOT):
            return (
                f"the disk is full, so it cannot be downloaded to {constants.HF_HUB_CACHE}; make room and try again, "
                "or set HF_HOME to a folder on another disk"
            )
        if isinstance(cause, pickle.UnpicklingError):
            return (
                f"{failure}: its pickle holds more than tensors, and reading it could run code. If you trust it, "
                "load it yourself and save it again with save_pretrained"
            )
    return f"{failure}: {(str(error).strip() or repr(error)).splitlines()[0]}"


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__
