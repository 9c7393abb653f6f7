"""What `fix` can do about a fault: by its preview, or else by the rule."""

from collections.abc import Mapping

from spvcfg._cfg.convergence import convergent_instructions
from spvcfg._cfg.graph import Function
from spvcfg._cfg.module import Module
from spvcfg._check.engine import Fault
from spvcfg._report.preview import Preview
from spvcfg._rules.remedies import INVENTING, RESHAPING


class Outlook:
    """`fix` repairs a function wholly or not at all, so `add` all the faults first."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self.previews: Mapping[Function | None, Preview] = {}
        self._hopeless: set[Function | None] = set()
        self._inventing: set[Function | None] = set()

    def add(self, fault: Fault) -> None:
        repair = fault.repair
        if fault.is_error and (isinstance(repair, str) or repair in INVENTING):
            function = self._module.graph.function_of(fault.violation.at)
            (self._hopeless if isinstance(repair, str) else self._inventing).add(function)

    def of(self, fault: Fault, unsafe: str | None) -> str:
        """Empty if nothing. `unsafe` is the reason that the fault's own steps give."""
        module, repair = self._module, fault.repair
        function = module.graph.function_of(fault.violation.at)
        if isinstance(repair, str) or function in self._hopeless:
            return ""
        command = "spvcfg fix" + " --strict" * (module.options.strict or not fault.is_error)
        preview = self.previews.get(function)
        if preview and preview.is_for_errors == fault.is_error:
            if any(step.unsafe for step in preview.steps):
                return f"`{command} --unsafe` can repair this" + f", though {unsafe}" * bool(unsafe)
            return f"`{command}` can repair this" if preview.steps else ""
        is_unsafe = repair in INVENTING or function in self._inventing
        if repair in RESHAPING and not is_unsafe:
            is_unsafe = function in module.once(convergent_instructions, module)
        return f"`{command}` can repair this" + ", but may need --unsafe" * is_unsafe
