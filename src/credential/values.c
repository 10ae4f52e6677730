/* Picks the values that may be secrets out of hidden files. */
#include "credential/values.h"

#include "base/fs.h"
#include "base/path.h"
#include "base/text.h"

#include <ctype.h>

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define NAME_CHARACTERS LOWER "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"

enum { MIN_DISTINCT = 8, LONG_RUN = 20, UUID_LENGTH = 36, MAX_KEY = 64, MAX_FOLDER_DEPTH = 16 };

/* Whether a run of letters and digits is no word, nor a few words put together. */
static bool is_random_run(const char *run, size_t length)
{
    size_t digits = 0;
    size_t vowels = 0;
    for (size_t i = 0; i < length; i++) {
        digits += isdigit((unsigned char)run[i]) != 0;
        vowels += strchr("aeiouAEIOU", run[i]) != NULL;
    }
    if (length >= VALUES_MIN_LENGTH && digits >= 3 && digits < length)
        return true;
    return length >= LONG_RUN && vowels * 10 < length * 3;
}

bool value_looks_random(const char *text)
{
    bool seen[256] = { 0 };
    size_t length = strlen(text);
    size_t distinct = 0;
    size_t switches = 0; /* of a kind that names have few of */
    size_t run = 0;
    bool has_random_run = false;
    if (length < VALUES_MIN_LENGTH || length > VALUES_MAX_LENGTH)
        return false;
    for (size_t i = 0; i < length; i++) {
        unsigned char here = (unsigned char)text[i];
        unsigned char next = (unsigned char)text[i + 1];
        distinct += !seen[here];
        seen[here] = true;
        switches += (isalpha(here) && isdigit(next)) || (isdigit(here) && isalpha(next)) ||
                    (islower(here) && isupper(next));
        run = isalnum(here) ? run + 1 : 0;
        has_random_run |= !isalnum(next) && is_random_run(text + i + 1 - run, run);
    }
    bool is_uuid = length == UUID_LENGTH && strspn(text, "0123456789abcdefABCDEF-") == length;
    return distinct >= MIN_DISTINCT &&
           (has_random_run || is_uuid || (switches >= 4 && switches * 5 >= length));
}

static void offer(struct value_search *search, const char *path, const char *key, const char *value)
{
    if (!value_looks_random(value))
        return;
    if (search->values == VALUES_MAX_COUNT) {
        search->cut_short = true;
        return;
    }
    search->values++;
    search->found(search->context, path, key, value);
}

/* The length of "NAME=" at the start of a word; the padding of base64 is not that. */
static size_t assignment_length(const char *word)
{
    size_t length = strspn(word, NAME_CHARACTERS);
    return length && word[length] == '=' && word[length + 1] != '=' ? length + 1 : 0;
}

static void search_word(struct value_search *search, const char *path, const char *key, char *word)
{
    /* Of a URL or a connection string, only the password or token is secret. */
    const char *separators = strstr(word, "://")             ? ":/@?&=;#"
                             : strcasestr(word, "password=") ? "=;"
                                                             : "";
    for (char *piece; (piece = strsep(&word, separators));)
        offer(search, path, key, piece);
}

/* A key in base64, with its padding, can pass for an assignment of nothing. */
static bool is_name(const char *word)
{
    return !value_looks_random(word) || (strchr(word, '_') && !strpbrk(word, LOWER));
}

static void search_line(struct value_search *search, const char *path, char *line)
{
    char key[MAX_KEY + 1] = "";
    const char *previous = "";
    for (char *word; (word = strsep(&line, " \t\r\"'`,<>")); previous = word) {
        size_t length = strlen(word);
        size_t assigned = length && word[length - 1] == ':' ? length : assignment_length(word);
        cleanup_free char *name =
            streq(word, "=") ? xstrdup(previous) : xstrndup(word, assigned ? assigned - 1 : 0);
        if (!is_name(name) && assigned == length)
            offer(search, path, key, name);
        else if (is_name(name) && !*key)
            text_copy(key, sizeof key, name);
        /* JSON spells the line breaks of a PEM key. */
        for (char *piece = word + assigned, *end; piece; piece = end ? end + 2 : NULL) {
            if ((end = strstr(piece, "\\n")))
                *end = '\0';
            search_word(search, path, key, piece);
        }
    }
}

void values_in_text(struct value_search *search, const char *path, const char *text)
{
    cleanup_free char *copy = xstrdup(starts_with(text, "\xef\xbb\xbf") ? text + 3 : text);
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));)
        search_line(search, path, line);
}

static void search_path(struct value_search *search, const char *path, unsigned depth)
{
    if (search->files == VALUES_MAX_FILES || depth > MAX_FOLDER_DEPTH) {
        search->cut_short = true;
        return;
    }
    search->files++;
    cleanup_buf struct buf text = BUF_INIT(VALUES_MAX_FILE_BYTES);
    if (fs_read(AT_FDCWD, path, &text) == 0) {
        if (strlen(buf_text(&text)) == text.length)
            values_in_text(search, path, buf_text(&text));
        return;
    }
    cleanup_dir DIR *dir = fs_open_dir(AT_FDCWD, path);
    for (struct dirent *entry; dir && !search->cut_short && (entry = fs_next_entry(dir));) {
        cleanup_free char *child = path_join(path, entry->d_name);
        if (entry->d_type == DT_REG || entry->d_type == DT_DIR)
            search_path(search, child, depth + 1);
    }
}

void values_in_path(struct value_search *search, const char *path)
{
    search_path(search, path, 0);
}
