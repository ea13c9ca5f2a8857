/* Between a byte for each entry and a bit for each entry. */
enum { PACK_COLUMNS = 8 * LANES, PACK_WORDS = 8, PACK_STRIP = 512 };

#define LOW_BITS 0x0101010101010101

/* 64 rows of PACK_COLUMNS bytes become one word for each column. Returns the OR of the bytes. */
PB_INLINE vu pack_word(const uint8_t *x, ptrdiff_t stride, uint64_t (*words)[PACK_WORDS],
                       ptrdiff_t word) {
    vu bytes[8], seen = {0};
    for (int group = 0; group < 8; group++) {
        vu gathered = {0};
    PB_UNROLL for (int bit = 0; bit < 8; bit++) {
            vu row = vu_load(x + (8 * group + bit) * stride);
            seen |= row;
            gathered |= row << bit;
        }
        bytes[group] = gathered;
    }
    transpose_bytes(bytes);
    PB_UNROLL for (int i = 0; i < 8; i++)
        PB_UNROLL for (int lane = 0; lane < LANES; lane++)
            words[8 * lane + i][word] = bytes[i][lane];
    return seen;
}

/* Packs row-major bytes by column. Returns 0 if one of them was neither 0 nor 1. */
static int pack_bytes(const uint8_t *x, ptrdiff_t x_stride, ptrdiff_t rows, ptrdiff_t columns,
                      uint64_t *out, ptrdiff_t out_stride) {
    vu seen = {0};
    /* Both stages copy runs of whole cache lines: strides that are powers of two would otherwise
     * put all 64 rows, or all the columns, in one cache set. */
    uint8_t staged[64][PACK_STRIP];
    uint64_t words[PACK_STRIP][PACK_WORDS];
    for (ptrdiff_t top = 0; top < rows; top += 64 * PACK_WORDS) {
        ptrdiff_t n_words = pb_min(PACK_WORDS, (rows - top + 63) / 64);
        for (ptrdiff_t left = 0; left < columns; left += PACK_STRIP) {
            ptrdiff_t width = pb_min(PACK_STRIP, columns - left);
            ptrdiff_t padded = (width + PACK_COLUMNS - 1) / PACK_COLUMNS * PACK_COLUMNS;
            for (ptrdiff_t word = 0; word < n_words; word++) {
                for (ptrdiff_t i = 0, row = top + 64 * word; i < 64; i++, row++) {
                    for (ptrdiff_t j = row < rows ? padded - PACK_COLUMNS : 0; j < padded;
                         j += PACK_COLUMNS)
                        memset(staged[i] + j, 0, PACK_COLUMNS);
                    if (row < rows) memcpy(staged[i], x + row * x_stride + left, width);
                }
                for (ptrdiff_t j = 0; j < width; j += PACK_COLUMNS)
                    seen |= pack_word(staged[0] + j, PACK_STRIP, words + j, word);
            }
            for (ptrdiff_t j = 0; j < width; j++)
                for (ptrdiff_t word = 0; word < n_words; word++)
                    out[(left + j) * out_stride + top / 64 + word] = words[j][word];
        }
    }
    for (int lane = 0; lane < LANES; lane++)
        if (seen[lane] & ~LOW_BITS) return 0;
    return 1;
}

/* Adds to out[i] the number of chosen columns that have a one in row i. */
static void count_rows(pb_bits a, const int64_t *chosen, ptrdiff_t n_chosen, ptrdiff_t words,
                       int32_t *out) {
    enum { STRIP = 256, BYTE_LIMIT = 255 };
    vu counters[STRIP / LANES][8]; /* byte k of a lane of [.][bit] counts its bit 8 k + bit */
    for (ptrdiff_t first = 0; first < words; first += STRIP) {
        ptrdiff_t length = pb_min(STRIP, words - first);
        for (ptrdiff_t done = 0; done < n_chosen; done += BYTE_LIMIT) {
            memset(counters, 0, (length + LANES - 1) / LANES * sizeof counters[0]);
            for (ptrdiff_t j = done; j < pb_min(done + BYTE_LIMIT, n_chosen); j++) {
                const uint64_t *column = a.words + chosen[j] * a.stride + first;
                const uint64_t *next = a.words + chosen[pb_min(j + 1, n_chosen - 1)] * a.stride;
                for (ptrdiff_t w = 0; w < length; w += LANES) {
                    vu bits = load_words(column + w, length - w);
                    __builtin_prefetch(next + first + w);
                    PB_UNROLL for (int bit = 0; bit < 8; bit++)
                        counters[w / LANES][bit] += (bits >> bit) & LOW_BITS;
                }
            }
            for (ptrdiff_t w = 0; w < length; w += LANES) {
                transpose_bytes(counters[w / LANES]);
                for (ptrdiff_t lane = 0; lane < pb_min(LANES, length - w); lane++)
                    for (int byte = 0; byte < 8; byte++) {
                        const uint8_t *counts = (uint8_t *)&counters[w / LANES][byte] + 8 * lane;
                        int32_t *row = out + 64 * (first + w + lane) + 8 * byte;
                        for (int bit = 0; bit < 8; bit++) row[bit] += counts[bit];
                    }
            }
        }
    }
}
