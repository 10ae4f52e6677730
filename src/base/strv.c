/* A list of owned strings. */
#include "base/strv.h"

#include "base/text.h"

void strv_free(struct strv *list)
{
    for (size_t i = 0; i < list->count; i++)
        free_pointer(&list->items[i]);
    free_pointer(&list->items);
    *list = (struct strv){ 0 };
}

void strv_push(struct strv *list, char *text)
{
    if (!list->items)
        list->items = array_grow(NULL, 0, sizeof *list->items);
    list->items = array_grow(list->items, list->count + 1, sizeof *list->items);
    list->items[list->count++] = text;
}

void strv_add(struct strv *list, const char *text)
{
    strv_push(list, xstrdup(text));
}

void strv_split(struct strv *list, const char *text, char separator)
{
    for (;;) {
        const char *end = strchrnul(text, separator);
        strv_push(list, xstrndup(text, (size_t)(end - text)));
        if (!*end)
            return;
        text = end + 1;
    }
}

void strv_remove(struct strv *list, size_t index)
{
    free(list->items[index]);
    memmove(&list->items[index], &list->items[index + 1], (list->count - index) * sizeof(char *));
    list->count--;
}

bool strv_contains(const struct strv *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++)
        if (streq(list->items[i], text))
            return true;
    return false;
}

static int compare(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void strv_sort(struct strv *list)
{
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, compare);
}

char *strv_join(const struct strv *list, const char *separator)
{
    struct buf out = BUF_INIT(SIZE_MAX);
    for (size_t i = 0; i < list->count; i++) {
        buf_put_text(&out, i ? separator : "");
        buf_put_text(&out, list->items[i]);
    }
    return buf_take_text(&out);
}

void strv_pack(const struct strv *list, struct buf *out)
{
    buf_put_u32(out, (uint32_t)list->count);
    for (size_t i = 0; i < list->count; i++)
        buf_put_string(out, list->items[i]);
}

bool strv_unpack(struct strv *list, struct cursor *in)
{
    uint32_t count;
    if (!cursor_get_u32(in, &count))
        return false;
    while (count--) {
        char *text;
        if (!cursor_dup_string(in, &text))
            return false;
        strv_push(list, text);
    }
    return true;
}
