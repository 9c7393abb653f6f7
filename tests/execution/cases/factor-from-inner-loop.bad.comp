#version 460
layout(local_size_x = 64) in;
#define t gl_LocalInvocationID.x

void main() {
    for (uint i = 1u; i < 8u;) {
        barrier();
        uint nx, j = 1u;
        do {
            nx = i << j;
        } while (j++ <= (t & 1u));
        i = nx;
    }
}
