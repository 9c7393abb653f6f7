/* Finds modules among other bytes, at any alignment and in either byte order. */
#include <string.h>

#include "decode/module.h"

enum { MAGIC = 0x07230203, MAGIC_BYTE = 0x23, SHORTEST = 4 * (HEADER_WORDS + 1) };

typedef struct {
    const unsigned char *bytes;
    bool is_big_endian;
} stream;

static uint32_t word(stream s, size_t position) {
    const unsigned char *b = s.bytes + 4 * position;
    return s.is_big_endian ? (uint32_t)b[0] << 24 | (uint32_t)(b[1] << 16 | b[2] << 8 | b[3])
                           : (uint32_t)b[3] << 24 | (uint32_t)(b[2] << 16 | b[1] << 8 | b[0]);
}

static stream stream_at(const char *bytes) {
    return (stream){(const unsigned char *)bytes, bytes[0] == MAGIC >> 24};
}

/* A chance magic number lacks the version, the zero schema or a fitting first instruction. */
static bool is_header(stream s) {
    if (word(s, 0) != MAGIC || (word(s, 1) & 0xFFFFF0FF) != 0x10000 || !word(s, 3) || word(s, 4))
        return false;
    uint32_t opcode = word(s, HEADER_WORDS) & 0xFFFF, length = word(s, HEADER_WORDS) >> 16;
    bool is_setting = opcode == OpCapability || opcode == OpConditionalCapabilityINTEL ||
                      opcode == OpExtension || opcode == OpExtInstImport || opcode == OpMemoryModel;
    return is_setting && length >= 2 && length < 64;
}

size_t cfg_find_header(const char *bytes, size_t size, size_t from) {
    /* The byte that is sought is the magic number's second or third, and rare in modules. */
    for (size_t next = from + 1; size >= SHORTEST && next <= size - SHORTEST + 2; next++) {
        const char *found = memchr(bytes + next, MAGIC_BYTE, size - SHORTEST + 3 - next);
        if (!found) break;
        next = (size_t)(found - bytes);
        size_t back = found[-1] == MAGIC >> 24 ? 1 : 2;
        if (next >= from + back && next - back + SHORTEST <= size &&
            is_header(stream_at(found - back)))
            return next - back;
    }
    return size;
}

/* What may come after the last function. */
static bool is_trailer(stream s, size_t at, uint32_t opcode, uint32_t length) {
    uint32_t bound = word(s, 3);
    if (opcode == OpExtInst || opcode == OpExtInstWithForwardRefsKHR)
        return word(s, at + 1) < bound && word(s, at + 2) < bound && word(s, at + 3) < bound;
    return (opcode == OpLine && length == 4 && word(s, at + 1) < bound) ||
           (opcode == OpNoLine && length == 1);
}

cfg_extent cfg_measure_module(const char *bytes, size_t size) {
    stream s = stream_at(bytes);
    size_t count = size / 4, at = HEADER_WORDS;
    size_t closed = 0, known = at; /* the end of the last whole part, and of what is readable */
    bool is_open = true;           /* among the declarations, or in a function */
    for (uint32_t length; at < count; at += length) {
        uint32_t opcode = word(s, at) & 0xFFFF;
        cfg_form form = form_of(opcode);
        length = word(s, at) >> 16;
        bool is_known = form.traits & TRAIT_KNOWN && length >= form.shortest;
        if (!length || length > count - at || !(is_known || is_open)) break;
        if (opcode == OpFunctionEnd || opcode == OpGraphEndARM) {
            if (length != 1) break;
            closed = at + 1;
            is_open = false;
        } else if (opcode == OpFunction) {
            is_open = is_open || (length == 5 && word(s, at + 2) < word(s, 3));
        } else if (!is_open && closed == at && is_trailer(s, at, opcode, length)) {
            closed = at + length;
        }
        if (is_known && opcode != OpNop) known = at + length;
    }
    return (cfg_extent){4 * (is_open ? known : closed), 4 * at};
}
