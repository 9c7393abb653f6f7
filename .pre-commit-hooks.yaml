- id: spvcfg
  name: spvcfg
  description: Validate the control flow of SPIR-V binaries.
  entry: spvcfg check
  language: python
  files: (?i)\.(spv|spirv)$
  require_serial: true
- id: spvcfg-asm
  name: spvcfg (assembly)
  description: Validate the control flow of SPIR-V assembly text. Needs SPIRV-Tools.
  entry: spvcfg check
  language: python
  files: (?i)\.spvasm(32|64)?$|\.asm\.([^/]*\.)?(vert|frag|comp|geom|tesc|tese|mesh|task|rgen|rint|rahit|rchit|rmiss|rcall|lib|multi)$
  require_serial: true
- id: spvcfg-fix
  name: spvcfg fix
  description: Repair the control flow of SPIR-V binaries in place.
  entry: spvcfg fix --in-place
  language: python
  files: (?i)\.(spv|spirv)$
  require_serial: true
