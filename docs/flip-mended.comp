#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { float values[]; };
shared float tile[64];

void main() {
    uint t = gl_LocalInvocationIndex;
    tile[t] = values[t];
    barrier();
    values[t] = tile[63 - t];
}
