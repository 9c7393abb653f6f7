#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint count; uint total; uint values[]; };
shared uint partial[64];

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= count)
        return;
    partial[i % 64] = values[i];
    barrier();
    if (i % 64 == 0)
        atomicAdd(total, partial[0] + partial[1]);
}
