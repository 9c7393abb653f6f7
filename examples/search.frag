#version 450
// Two searches, each with a break out of an inner loop.
layout(location = 0) in vec2 point;
layout(location = 0) out vec4 found;

float nearest(vec2 p) {
    float best = 9.0;
    for (int y = 0; y < 4; y++) {
        for (int x = 0; x < 4; x++) {
            if (best < 0.1)
                break; // close enough
            best = min(best, distance(p, vec2(x, y)));
        }
    }
    return best;
}

float covered(vec2 p) {
    float sum = 0.0;
    for (int y = 0; y < 4; y++) {
        for (int x = 0; x < 4; x++) {
            if (sum > 1.0)
                break; // opaque already
            sum += step(distance(p, vec2(x, y)), 1.0) * 0.3;
        }
    }
    return sum;
}

void main() {
    found = vec4(nearest(point), covered(point), 0.0, 1.0);
}
