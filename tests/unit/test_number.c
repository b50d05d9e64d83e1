#include "core/afflate.h"
#include "core/number.h"
#include "support/harness.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void every_spelling_has_the_bits_that_strtod_gives(void) {
    int faults = 0;
    for (uint64_t i = 1; i <= 100000; i++) {
        const double drawn = (double)(int64_t)aff_mix(i) / pow(10, (double)(4 + i % 23));
        char text[64];
        snprintf(text, sizeof text, i % 5 ? "%.*f" : "%.*E", (int)(i % 19), drawn);
        const double expected = strtod(text, NULL);
        double plain = 0;
        faults +=
            !aff_number_parse(text, &plain) || plain != expected || !signbit(plain) != !signbit(expected);
        for (char *at = text; (at = strpbrk(at, ".E"));)
            *at = *at == '.' ? ',' : 'D';
        aff_numeral numeral;
        faults += !aff_numeral_parse(text, &numeral) || numeral.value != expected;
    }
    CU_ASSERT_EQUAL(faults, 0);
}

static void what_is_not_one_decimal_number_is_refused(void) {
    const char *const texts[] = {"",    "-",   ".",     "1e",  "1d+",      "0x10",
                                 "1,5", "1 2", "1.2.3", "--1", "infinite", "e5"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        CU_ASSERT(!aff_number_parse(texts[i], &(double){0}));
    const char *text = " -2.5e1, 3";
    double value = 0;
    CU_ASSERT(aff_number_take(&text, &value) && value == -25 && strcmp(text, ", 3") == 0);
}

static void a_whole_number_keeps_every_digit(void) {
    uint64_t value = 0;
    CU_ASSERT(aff_number_parse_whole("18446744073709551615", &value) && value == UINT64_MAX);
    CU_ASSERT(aff_number_parse_whole("9.007199254740993000e+15", &value) && value == 9007199254740993);
    const char *const texts[] = {"18446744073709551616", "1.000", "1.2e11", "1.5", "-1", "10e-1", "nan"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        CU_ASSERT(!aff_number_parse_whole(texts[i], &value));
}

CU_TestInfo tests[] = {TEST(every_spelling_has_the_bits_that_strtod_gives),
                       TEST(what_is_not_one_decimal_number_is_refused),
                       TEST(a_whole_number_keeps_every_digit), CU_TEST_INFO_NULL};
