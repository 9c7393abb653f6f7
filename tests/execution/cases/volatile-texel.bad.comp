#version 460
#extension GL_EXT_shader_explicit_arithmetic_types:enable
#extension GL_KHR_shader_subgroup_ballot:enable
#extension GL_KHR_shader_subgroup_arithmetic:enable
#extension GL_KHR_shader_subgroup_vote:enable
layout(local_size_x=64) in;
layout(push_constant) uniform P{uint u;uint w;};
layout(binding=0) buffer O{uint o[];};
#define t gl_LocalInvocationID.x
#define g gl_GlobalInvocationID.x
layout(binding=1,r32ui) volatile coherent uniform uimage2D im;
void main(){
if(t==0u)imageAtomicAdd(im,ivec2(0),1u); while(imageLoad(im,ivec2(0)).x<9u)barrier();
}
