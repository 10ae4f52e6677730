/* Makes placeholders that look like the values they stand for. */
#include "credential/disguise.h"

#include "base/digest.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/random.h"
#include "base/text.h"

#include <stdio.h>

/* All in it can be made again, so another format is simply another folder. */
#define FOLDER "placeholders-1"

#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum { MIN_HIDDEN_LENGTH = 12, MAX_SHORT_WORD = 4, MAX_REMEMBERED = 16 * 1024 };

/* The narrowest that fits is used. */
static const char *const alphabets[] = {
    DIGITS, DIGITS "abcdef", DIGITS "ABCDEF", DIGITS LOWER, DIGITS UPPER, DIGITS LOWER UPPER,
};

/* What vendors put before a key, each followed by "-" or "_", perhaps after a version number. */
static const char *const prefix_words[] = {
    "admin", "ant", "api", "github", "glpat", "live",    "oat",
    "or",    "ort", "pat", "proj",   "test",  "svcacct", "v",
};

static const char *const bare_prefixes[] = { "AKIA", "ASIA", "ABSK", "AIza", "eyJ", "ya29." };

static bool is_prefix_word(const char *text, size_t length)
{
    for (size_t i = 0; i < ARRAY_SIZE(prefix_words); i++)
        if (strlen(prefix_words[i]) == length && starts_with(text, prefix_words[i]))
            return true;
    return false;
}

static size_t prefix_length(const char *value)
{
    size_t kept = 0;
    for (size_t i = 0; i < ARRAY_SIZE(bare_prefixes); i++)
        if (starts_with(value, bare_prefixes[i]) && strlen(value) >= 5 + MIN_HIDDEN_LENGTH)
            return strlen(bare_prefixes[i]);
    for (;;) {
        const char *word = value + kept;
        size_t letters = strspn(word, LOWER);
        size_t length = letters + strspn(word + letters, DIGITS);
        bool is_tag = kept == 0 && letters == length && letters <= MAX_SHORT_WORD;
        if (letters == 0 || length > letters + 2 || !(is_tag || is_prefix_word(word, letters)) ||
            (word[length] != '-' && word[length] != '_') ||
            strlen(word + length + 1) < MIN_HIDDEN_LENGTH)
            return kept;
        kept += length + 1;
    }
}

static const char *alphabet_of(const char *text)
{
    size_t choice = 0;
    for (const char *at = text; *at;) {
        if (strchr(DIGITS LOWER UPPER, *at) && !strchr(alphabets[choice], *at)) {
            choice++;
            at = text;
        } else {
            at++;
        }
    }
    return alphabets[choice];
}

/* Where letters of both cases occur, "-" and "_" are likely part of the random text. */
static bool is_separator(const char *at, const char *alphabet)
{
    if (*at == '=')
        return at[strspn(at, "=")] == '\0';
    if (*at == '-' || *at == '_')
        return alphabet != alphabets[ARRAY_SIZE(alphabets) - 1];
    return *at == '.' || *at == ':';
}

static void fill(const char *key, const char *value, unsigned attempt, char *out)
{
    size_t start = prefix_length(value);
    const char *alphabet = alphabet_of(value + start);
    struct digest of_value = digest_of(value, strlen(value));
    struct digest block = { 0 };
    size_t used = 0;
    for (size_t i = start; value[i]; i++, used += 2) {
        if (used % 64 == 0) {
            cleanup_free char *seed = xasprintf("%s %u %zu %s", of_value.hex, attempt, used, key);
            block = digest_of(seed, strlen(seed));
        }
        char pair[] = { block.hex[used % 64], block.hex[used % 64 + 1], '\0' };
        if (attempt > 0 || !is_separator(value + i, alphabet))
            out[i] = alphabet[strtoul(pair, NULL, 16) % strlen(alphabet)];
    }
}

char *disguise(const char *key, const char *value)
{
    char *out = xstrdup(value);
    for (unsigned attempt = 0; *value && streq(out, value); attempt++)
        fill(key, value, attempt, out);
    return out;
}

static char *read_entry(const struct places *places, const char *name)
{
    cleanup_free char *path = xasprintf("%s/" FOLDER "/%s", places->state_dir, name);
    cleanup_buf struct buf text = BUF_INIT(MAX_REMEMBERED);
    return fs_read(AT_FDCWD, path, &text) == 0 && text.length ? buf_take_text(&text) : NULL;
}

static int open_folder(const struct places *places)
{
    struct error ignored = { 0 };
    cleanup_free char *path = path_join(places->state_dir, FOLDER);
    return places_make_state(path, &ignored);
}

static bool read_key(const struct places *places, char key[DISGUISE_KEY_SIZE])
{
    cleanup_free char *kept = read_entry(places, "key");
    return kept && strlen(kept) == DISGUISE_KEY_SIZE - 1 && text_copy(key, DISGUISE_KEY_SIZE, kept);
}

void disguise_load_key(const struct places *places, char key[DISGUISE_KEY_SIZE])
{
    if (read_key(places, key))
        return;
    char draft[17];
    random_hex(draft, sizeof draft);
    random_hex(key, DISGUISE_KEY_SIZE);
    cleanup_fd int folder_fd = open_folder(places);
    if (folder_fd < 0 || fs_replace(folder_fd, draft, key, strlen(key), 0600) < 0)
        return;
    /* Of launches that race, the first one's key counts. A damaged one is replaced. */
    if (linkat(folder_fd, draft, folder_fd, "key", 0) == 0 || read_key(places, key) ||
        renameat(folder_fd, draft, folder_fd, "key") < 0)
        unlinkat(folder_fd, draft, 0);
}

static struct digest name_of(const struct strv *command)
{
    cleanup_buf struct buf packed = BUF_INIT(SIZE_MAX / 4);
    strv_pack(command, &packed);
    return digest_of(packed.data, packed.length);
}

char *disguise_recall(const struct places *places, const struct strv *command)
{
    return read_entry(places, name_of(command).hex);
}

void disguise_remember(const struct places *places, const struct strv *command,
                       const char *placeholder)
{
    cleanup_free char *known = disguise_recall(places, command);
    if (known && streq(known, placeholder))
        return;
    cleanup_fd int folder_fd = open_folder(places);
    if (folder_fd >= 0 &&
        fs_replace(folder_fd, name_of(command).hex, placeholder, strlen(placeholder), 0600) < 0)
        unlinkat(folder_fd, name_of(command).hex, 0); /* the next launch runs the command */
}
