#version 450
// A box blur that skips pixels outside the image: nested loops, a continue and an early return.
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0, rgba8) readonly uniform image2D source;
layout(binding = 1, rgba8) writeonly uniform image2D result;

void main() {
    ivec2 size = imageSize(source);
    ivec2 centre = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(centre, size)))
        return;

    vec4 sum = vec4(0.0);
    float count = 0.0;
    for (int y = -2; y <= 2; y++) {
        for (int x = -2; x <= 2; x++) {
            ivec2 at = centre + ivec2(x, y);
            if (any(lessThan(at, ivec2(0))) || any(greaterThanEqual(at, size)))
                continue;
            sum += imageLoad(source, at);
            count += 1.0;
        }
    }
    imageStore(result, centre, sum / count);
}
