#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer B { float v[]; };
layout(push_constant) uniform P { uint n; };
shared float tile[64], other[64];
void main() {
    uint t = gl_LocalInvocationIndex;
    float u, z;
    if (n > 0) u = 1;
    tile[t] = v[t] / 2;  // the first / of two
    other[t] = v[t + 64];
    v[t] = tile[63 - t] / 3; /* mirrored */
    v[t + 64] = other[63 - t];
    v[t + 128] = u + z; // both are undefined
    v[t + 192] = z;
    if (t > n) return; // only some
    barrier();
    for (uint k = 5; k >= 0; --k) v[k] = 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0;
}
