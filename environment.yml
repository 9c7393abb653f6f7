# For the hooks that bring their tools. See docs/integration.md.
channels: [conda-forge]
dependencies: [python=3.12, pip, spirv-tools=2026.4, glslang, {pip: [.]}]
