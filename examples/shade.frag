#version 450
// A switch with a fall-through, a do-while loop, and a discard.
layout(location = 0) in vec4 colour;
layout(location = 1) flat in int mode;
layout(location = 0) out vec4 shaded;

void main() {
    vec4 c = colour;
    switch (mode) {
    case 0:
        c.rgb = 1.0 - c.rgb; // and on into case 1
    case 1:
        c.rgb *= c.a;
        break;
    case 2:
        do {
            c *= 0.5;
        } while (c.r > 1.0);
        break;
    default:
        discard;
    }
    shaded = c;
}
