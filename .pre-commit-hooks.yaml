# Each is verbose, since pre-commit would else hide the warnings of a hook that passes.
- id: spvcfg
  name: spvcfg
  description: Validate the control flow of SPIR-V binaries.
  entry: spvcfg check
  language: python
  files: (?i)\.(spv|spirv)$
  require_serial: true
  verbose: true
- id: spvcfg-asm
  name: spvcfg (assembly)
  description: Validate the control flow of SPIR-V assembly text. Needs SPIRV-Tools.
  entry: spvcfg check
  language: python
  files: (?i)\.spvasm(32|64)?$|\.asm\.([^/]*\.)?(vert|frag|comp|geom|tesc|tese|mesh|task|rgen|rint|rahit|rchit|rmiss|rcall|lib|multi)$
  require_serial: true
  verbose: true
- id: spvcfg-fix
  name: spvcfg fix
  description: Repair the control flow of SPIR-V binaries in place.
  entry: spvcfg fix --in-place
  language: python
  files: (?i)\.(spv|spirv)$
  require_serial: true
  verbose: true
- id: spvcfg-full
  name: spvcfg (with spirv-val)
  description: Validate SPIR-V binaries, by all of spirv-val too. Brings SPIRV-Tools.
  entry: spvcfg check --full
  language: conda
  files: (?i)\.(spv|spirv)$
  require_serial: true
  verbose: true
- id: spvcfg-full-asm
  name: spvcfg (assembly, with spirv-val)
  description: Validate SPIR-V assembly text, by all of spirv-val too. Brings SPIRV-Tools.
  entry: spvcfg check --full
  language: conda
  files: (?i)\.spvasm(32|64)?$|\.asm\.([^/]*\.)?(vert|frag|comp|geom|tesc|tese|mesh|task|rgen|rint|rahit|rchit|rmiss|rcall|lib|multi)$
  require_serial: true
  verbose: true
- id: spvcfg-glsl
  name: spvcfg (GLSL)
  description: Compile GLSL for Vulkan, and validate the result. Brings glslang and SPIRV-Tools.
  entry: spvcfg check --full --includers --sources --language glsl --language hlsl
  language: conda
  files: (?i)\.(vert|frag|comp|geom|tesc|tese|mesh|task|rgen|rint|rahit|rchit|rmiss|rcall)(\.glsl)?$|\.(glsl|glsli|glslh|glh|hlsli|h|hh|hpp|inc|inl)$
  always_run: true  # for a header that is deleted, or has another name
  exclude: (?i)\.asm\.[^/]*$
  require_serial: true
  verbose: true
- id: spvcfg-sources
  name: spvcfg (sources)
  description: Compile GLSL, HLSL and Slang as spvcfg.toml says, and check the result. Brings glslang and SPIRV-Tools.
  entry: spvcfg check --full --includers --sources
  language: conda
  always_run: true
  require_serial: true
  verbose: true
- id: spvcfg-slang
  name: spvcfg (Slang)
  description: Compile Slang as spvcfg.toml says, and check the result. Brings slangc.
  entry: spvcfg check --includers --sources --language slang
  language: python
  # slangtorch carries slangc, and would pull in PyTorch. So spvcfg's own needs are listed instead.
  additional_dependencies:
    - --no-deps
    - slangtorch==1.3.22
    - backports.zstd>=1; python_version < "3.14"
    - cffi>=1.15
    - colorama>=0.4.6; sys_platform == "win32"
    - construct>=2.10.68,<3
    - PyYAML>=6
    - tomli>=1.1; python_version < "3.11"
  always_run: true
  require_serial: true
  verbose: true
