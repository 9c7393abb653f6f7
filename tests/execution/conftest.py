import pytest

from helpers import compile_file, write

EXTENSIONS = """
    KHR_shader_subgroup_basic KHR_shader_subgroup_arithmetic KHR_shader_subgroup_ballot
    KHR_shader_subgroup_vote KHR_shader_subgroup_clustered KHR_shader_subgroup_shuffle_relative
    KHR_shader_subgroup_quad KHR_memory_scope_semantics KHR_cooperative_matrix
    EXT_shader_explicit_arithmetic_types EXT_shared_memory_block
""".split()
HEAD = "#version 460\n" + "".join(f"#extension GL_{each} : enable\n" for each in EXTENSIONS)
BUFFERS = """\
layout(binding = 0) readonly buffer In { uint src[]; };
layout(binding = 1) buffer Out { uint total; uint dst[]; };
layout(push_constant) uniform P { uint count, mode; };
#define t gl_LocalInvocationIndex
"""


@pytest.fixture
def glsl(program):
    """Compiles a shader whose own text starts at line 1."""

    def compiled(text, stage="comp", size="layout(local_size_x = 64) in;"):
        size = "#extension GL_EXT_mesh_shader : enable\n" * (stage != "comp") + size
        return compile_file(
            program, write(f"a.{stage}", f"{HEAD}{BUFFERS}{size}\n#line 1\n{text}\n"), "-g"
        )

    return compiled
