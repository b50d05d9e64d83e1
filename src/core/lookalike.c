#include "core/lookalike.h"

#include "core/buffer.h"

#include <string.h>

static const struct {
    const char *bytes, *advice;
} lookalikes[] = {
    {"\u2212", "a Unicode minus sign, U+2212; type a plain -"},
    {"\u2010", "a Unicode hyphen, U+2010; type a plain -"},
    {"\u2011", "a no-break hyphen, U+2011; type a plain -"},
    {"\u2013", "an en dash, U+2013; type a plain -"},
    {"\u2014", "an em dash, U+2014; type a plain -"},
    {"\u00A0", "a no-break space, U+00A0; remove it, or type a plain one"},
    {"\u202F", "a narrow no-break space, U+202F; remove it, or type a plain one"},
    {"\u2007", "a figure space, U+2007; remove it, or type a plain one"},
    {"\u2009", "a thin space, U+2009; remove it, or type a plain one"},
    {"\u200B", "a zero-width space, U+200B; remove it"},
    {"\uFEFF", "a byte-order mark, U+FEFF; remove it"},
};

bool aff_explain_lookalike(const char *text, aff_error *error) {
    for (size_t i = 0; i < AFF_COUNT_OF(lookalikes); i++)
        if (strstr(text, lookalikes[i].bytes)) {
            aff_error_reword(error, "%s (it has %s)", aff_error_message(error), lookalikes[i].advice);
            return true;
        }
    return false;
}
