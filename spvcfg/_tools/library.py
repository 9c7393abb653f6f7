"""cffi bindings to libSPIRV-Tools, in ABI mode. It can abort the process: see worker.py."""

import re
from contextlib import suppress
from typing import Any

from cffi import FFI

from spvcfg._base.errors import Error
from spvcfg._base.options import LIMITS, OTHER_LAYOUTS, OTHER_LIMITS, SWITCHES, Options
from spvcfg._tools.interface import RejectedError

_DECLARATIONS = """
typedef struct { size_t line, column, index; char *error; bool is_text; } diagnostic;
typedef struct { const char *words; size_t count; } binary;

const char *spvSoftwareVersionString(void);
bool spvParseTargetEnv(const char *name, int *env);
void *spvContextCreate(int env);
void *spvValidatorOptionsCreate(void);
void spvValidatorOptionsSetUniversalLimit(void *options, int limit, uint32_t value);
void spvValidatorOptionsSetFriendlyNames(void *options, bool is_on);
int spvValidateWithOptions(void *context, void *options, binary *module, diagnostic **error);
int spvTextToBinaryWithOptions(void *context, const char *source, size_t size, uint32_t options,
                               binary **module, diagnostic **error);
void spvDiagnosticDestroy(diagnostic *error);
void spvBinaryDestroy(binary *module);
"""
# Values of the library's enumerations.
_LIMIT_NUMBERS = dict(zip((*LIMITS, *OTHER_LIMITS), (4, 6, 8, 0, 1, 2, 3, 5, 7), strict=True))
_ODD_SETTERS = {"relax-struct-store": "RelaxStoreStruct", "allow-localsizeid": "AllowLocalSizeId"}
_PRESERVE_NUMERIC_IDS = 2


class Library:
    _lib: Any

    def __init__(self, path: str) -> None:
        self.path = path
        self._ffi: Any = FFI()
        self._ffi.cdef(_DECLARATIONS)
        try:
            self._lib = self._ffi.dlopen(path)
            self._version = str(self._ffi.string(self._lib.spvSoftwareVersionString()))
        except (OSError, AttributeError) as error:
            raise Error(f"{path} cannot be loaded as libSPIRV-Tools: {error}") from None
        # These live as long as the worker does.
        self._contexts: dict[str, Any] = {}
        self._options: dict[Options, Any] = {}

    def _context(self, target_env: str) -> Any:
        if target_env not in self._contexts:
            number = self._ffi.new("int *")
            if not self._lib.spvParseTargetEnv(target_env.encode(), number):
                raise Error(f"SPIRV-Tools {self.version()} has no target environment {target_env}")
            self._contexts[target_env] = self._lib.spvContextCreate(number[0])
        return self._contexts[target_env]

    def _set(self, handle: Any, name: str, value: str | None) -> None:
        """Older libraries lack some of these functions, so each is declared when it is needed."""
        if value is None:
            numbers, parameters = [1], "bool"
        elif re.fullmatch(r"\d{1,10}:\d{1,10}" if name in OTHER_LAYOUTS else r"\d{1,10}", value):
            numbers, parameters = (
                [int(n) & 0xFFFFFFFF for n in value.split(":")],
                "uint32_t, uint32_t",
            )
        else:
            raise Error(f"'{value}' is no value for --{name}")
        if name in _LIMIT_NUMBERS:
            self._lib.spvValidatorOptionsSetUniversalLimit(handle, _LIMIT_NUMBERS[name], *numbers)
            return
        setter = _ODD_SETTERS.get(name) or re.sub("[-_]", "", name.title())
        self._ffi.cdef(f"void spvValidatorOptionsSet{setter}(void *, {parameters});", override=True)
        try:
            getattr(self._lib, f"spvValidatorOptionsSet{setter}")(handle, *numbers)
        except AttributeError:
            raise Error(f"SPIRV-Tools {self.version()} does not take --{name}") from None

    def _validator_options(self, options: Options) -> Any:
        if options not in self._options:
            handle = self._lib.spvValidatorOptionsCreate()
            settings: list[tuple[str, str | None]] = [(n, str(getattr(options, n))) for n in LIMITS]
            settings += [(name, None) for name in SWITCHES if getattr(options, name)]
            for name, value in (*settings, *options.passed_on):
                self._set(handle, name, value)
            if not options.oracle_names_ids:
                with suppress(AttributeError):  # an older library always does
                    self._lib.spvValidatorOptionsSetFriendlyNames(handle, False)
            self._options[options] = handle
        return self._options[options]

    def _call(self, function: Any, *arguments: Any) -> None:
        error = self._ffi.new("diagnostic **")
        status = function(*arguments, error)
        message, line = f"error {status}", 0
        if error[0]:
            message = self._ffi.string(error[0].error).decode("utf-8", "surrogateescape")
            line = error[0].line + 1 if error[0].is_text else error[0].index
            self._lib.spvDiagnosticDestroy(error[0])
        if status:
            raise RejectedError(message.strip(), line)

    def version(self) -> str:
        found = re.search(r"\d+\.\d+", self._version)
        return found[0] if found else str(self._version)

    def require_valid(self, data: bytes, options: Options) -> None:
        if len(data) % 4:
            raise RejectedError("file size should be a multiple of 4")  # as the program would
        words = self._ffi.from_buffer(data)
        module = self._ffi.new("binary *", (words, len(data) // 4))
        context, handle = self._context(options.target_env), self._validator_options(options)
        self._call(self._lib.spvValidateWithOptions, context, handle, module)

    def validate(self, data: bytes, options: Options) -> str | None:
        try:
            self.require_valid(data, options)
        except RejectedError as error:
            return error.message
        return None

    def assemble(self, text: bytes, target_env: str, keep_numbers: bool) -> bytes:
        result, flags = self._ffi.new("binary **"), _PRESERVE_NUMERIC_IDS * keep_numbers
        context = self._context(target_env)
        self._call(self._lib.spvTextToBinaryWithOptions, context, text, len(text), flags, result)
        data = bytes(self._ffi.buffer(result[0].words, 4 * result[0].count))
        self._lib.spvBinaryDestroy(result[0])
        return data
