/* What the user wrote, in the file and in --set, sorted by section and key but not yet interpreted. */
#ifndef AFF_CONFIG_DOCUMENT_H
#define AFF_CONFIG_DOCUMENT_H

#include "config/formula_lines.h"
#include "config/keys.h"
#include "core/buffer.h"
#include "core/error.h"

enum { AFF_MAX_CONFIG_BYTES = 16 << 20, AFF_MAX_NAME_BYTES = 1000, AFF_MAX_PLUGIN_KEYS = 1000 };

typedef struct aff_location {
    size_t line;
    const char *override; /* the --set, or NULL for a line of the file */
    size_t ordinal;       /* of the --set, from 1 */
    const char *text;     /* its start in the document's `typed` */
} aff_location;

typedef struct aff_config_entry {
    char *key, *value; /* the value is NULL when not given */
    aff_location location;
    aff_formula_span typed; /* the value with any lines that it goes on in, if it has a formula */
    bool is_substituted;    /* `value` now has numbers in their place */
    const struct aff_formula *schedule;
} aff_config_entry;

typedef struct aff_config_block {
    aff_section section;
    const char *name; /* what follows the dot */
    aff_location location;
    aff_config_entry entries[AFF_KEY_COUNT]; /* in the order of aff_keys */
} aff_config_block;

typedef struct aff_document {
    const char *path;
    const char *text_base, *override_base; /* see aff_config_bases */
    bool is_stored;                        /* by a run, and not written by a user */
    bool is_driven;                        /* see aff_config_parse_driven */
    char *text;  /* a copy of the file and the overrides, which the entries point into */
    char *typed; /* a second copy that is not cut up, for formulas to point into */
    aff_config_block sections[AFF_SECTIONS], populations[AFF_MAX_POPULATIONS], fields[AFF_FORMULA_MAX_FIELDS];
    aff_config_block named_pairs[AFF_FORMULA_MAX_PAIR_SECTIONS];
    aff_config_block *
        pairs[AFF_FORMULA_MAX_PAIR_SECTIONS]; /* in order: those, and the two with no name among `sections` */
    size_t population_count, field_count, pair_count;
    aff_config_entry options[AFF_MAX_PLUGIN_KEYS];
    size_t option_count;
    aff_formula_blocks formulas;
    aff_buffer substituted; /* the values made for entries, as pointers to free */
} aff_document;

/** Fills a zeroed document, refusing unknown and repeated names. Close it afterwards. */
aff_status aff_document_read(aff_document *document, const char *path, const char *text, size_t length,
                             const char *const *overrides, size_t override_count, aff_error *error);

void aff_document_close(aff_document *document);

/* A section has keys or formulas. Pair sections, [field.NAME] and [walls] have both. */
typedef struct aff_open_blocks {
    aff_config_block *keys;
    aff_formula_block *formulas;
} aff_open_blocks;

/** Finds or adds the blocks of a section's heading, or refuses it. */
aff_status aff_document_open_heading(aff_document *document, char *heading, aff_location location,
                                     aff_open_blocks *open, aff_error *error);

/** Refuses a key that the block cannot have. The error has no place. */
aff_status aff_document_find_entry(aff_document *document, aff_config_block *block, char *name,
                                   aff_config_entry **entry, aff_error *error);

/** Where a piece of the text that is cut up stands in the one that is not. */
aff_formula_span aff_document_as_typed(const aff_document *document, const char *piece);

/** The place as formulas name it: the Nth --set is line N of the file "--set". */
aff_formula_source aff_document_source(const aff_document *document, aff_location location);

/** The value of an entry that was given, in the text that aff_document_source points to. */
aff_formula_span aff_entry_as_typed(const aff_document *document, const aff_config_entry *entry);

/** What was given for a key that the block's section has. */
aff_config_entry *aff_block_entry(aff_config_block *block, const char *key);

/** Puts the place before the error's message, and returns its status. */
aff_status aff_document_blame(const aff_document *document, aff_location location, aff_error *error);

/** The same, and names any character in the message that only looks like a plain one. */
aff_status aff_document_blame_syntax(const aff_document *document, aff_location location, aff_error *error);

#endif
