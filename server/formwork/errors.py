"""The error tree. `api.errors` maps it to HTTP."""


class FormworkError(Exception):
    """A failure whose message is fit to show to the caller or the operator."""

    code = "internal_error"


class StartupError(FormworkError):
    """The settings, the machine or the model keep the service from starting."""


class RequestError(FormworkError):
    """The request is at fault, so sending it again cannot help."""

    code = "invalid_request"

    def __init__(self, message: str, param: str | None = None) -> None:
        super().__init__(message)
        self.param = param


class ConstraintError(RequestError):
    """The constraint is invalid, has no solution, or cannot be enforced whole."""

    code = "invalid_constraint"


class ContextLengthError(RequestError):
    code = "context_length_exceeded"


class UnknownModelError(RequestError):
    code = "model_not_found"


class UnknownGrammarError(RequestError):
    code = "grammar_not_found"


class UnknownReplyError(RequestError):
    code = "reply_not_found"


class BodyTooLargeError(RequestError):
    code = "request_too_large"


class AuthenticationError(RequestError):
    code = "invalid_api_key"


class ForbiddenError(RequestError):
    code = "forbidden"


class RateLimitError(FormworkError):
    """The caller's key has made too many requests."""

    code = "rate_limit_exceeded"

    def __init__(self, message: str, retry_after: float) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class LedgerUnavailableError(FormworkError):
    code = "ledger_unavailable"


class EngineError(FormworkError):
    """An engine failed on this request."""

    code = "engine_error"


class EngineUnavailableError(EngineError):
    """The engine is loading, dead or out of reach."""

    code = "engine_unavailable"


class EngineTimeoutError(EngineError):
    code = "timeout"


class OverloadedError(EngineError):
    """The engine's queue is full."""

    code = "overloaded"

    def __init__(self, message: str, retry_after: float = 1.0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class InvalidAnswerError(FormworkError):
    """No attempt gave an answer that passes the final check."""

    code = "invalid_answer"


class CutAnswerError(FormworkError):
    """The token budget or the context ended an answer, so there is no object to return."""

    code = "length"

    def __init__(self, text: str) -> None:
        super().__init__("The answer was cut before its end. Raise max_tokens, or bound the type's strings and lists.")
        self.text = text


class GrammarFileError(FormworkError):
    """A file of the registry cannot be used."""

    code = "broken_grammar"

    def __init__(self, place: str, reason: str) -> None:
        super().__init__(f"{place}: {reason}")
        self.place = place  # `file:line`
        self.reason = reason
