#version 460
layout(local_size_x = 64) in;
#define t gl_LocalInvocationID.x

void main() {
    uint base = 0u;
    for (uint k = 0u; k < 2u; k++) {
        if (base == 0u) barrier();
        uint x;
        uint j = 0u;
        do {
            x = base + j;
            j++;
        } while (j <= t);
        base = x;
    }
}
