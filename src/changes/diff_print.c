/* Prints the entries of a diff: like git, as a table, or as JSON. */
#include "base/text.h"
#include "changes/diff.h"
#include "record/store.h"

#define BOLD "\033[1m"
#define RED "\033[31m"
#define GREEN "\033[32m"
#define YELLOW "\033[33m"
#define CYAN "\033[36m"

static printf_like(3, 4) void print_line(const struct diff_printer *printer, const char *colour,
                                         const char *format, ...)
{
    va_list args;
    va_start(args, format);
    cleanup_free char *text = xvasprintf(format, args);
    va_end(args);
    cleanup_free char *escaped = text_escape(text);
    bool paint = printer->colour && *colour;
    fprintf(printer->out, "%s%s%s\n", paint ? colour : "", escaped, paint ? "\033[m" : "");
}

/* Tabs stay, and so does the carriage return of a CRLF: neither can hide anything. */
static void escape_content(struct cursor line, struct buf *out)
{
    bool crlf = line.left && line.at[line.left - 1] == '\r';
    line.left -= crlf;
    while (line.left) {
        struct cursor piece;
        size_t length = 0;
        while (length < line.left && line.at[length] != '\t' && line.at[length] != '\0')
            length++;
        if (!cursor_get_part(&line, length, &piece))
            break;
        cleanup_free char *text = xstrndup((const char *)piece.at, piece.left);
        cleanup_free char *escaped = text_escape(text);
        uint8_t stop;
        buf_put_text(out, escaped);
        if (cursor_get_u8(&line, &stop))
            buf_put_text(out, stop ? "\t" : "\\x00");
    }
    buf_put_text(out, crlf ? "\r" : "");
}

static void format_hunks(struct cursor in, bool colour, struct buf *out)
{
    for (struct cursor line; cursor_get_until(&in, '\n', &line);) {
        int first = colour && line.left ? line.at[0] : 0;
        const char *paint = first == '+' ? GREEN : first == '-' ? RED : first == '@' ? CYAN : "";
        buf_put_text(out, paint);
        escape_content(line, out);
        buf_put_text(out, *paint ? "\033[m\n" : "\n");
    }
}

static void print_file(const struct diff_printer *printer, const struct diff_entry *entry)
{
    const char *from = entry->from ? entry->from : entry->path;
    const char *old = from + (*from == '/');
    const char *new = entry->path + (*entry->path == '/');
    if (entry->why)
        print_line(printer, YELLOW,
                   "# protected name, not on the host before 'riegel apply': %s (%s)", entry->path,
                   entry->why);
    print_line(printer, BOLD, "diff --git a/%s b/%s", old, new);
    if (!entry->old_mode || !entry->new_mode) {
        print_line(printer, BOLD, "%s file mode %06o", entry->old_mode ? "deleted" : "new",
                   S_ISLNK(entry->old_mode | entry->new_mode) ? S_IFLNK
                                                              : entry->old_mode | entry->new_mode);
    } else if (entry->old_mode != entry->new_mode) {
        print_line(printer, BOLD, "old mode %06o", entry->old_mode);
        print_line(printer, BOLD, "new mode %06o", entry->new_mode);
    }
    if (entry->from) {
        print_line(printer, BOLD, "rename from %s", old);
        print_line(printer, BOLD, "rename to %s", new);
    }
    /* Without this line, `git apply` would make an empty file of it. */
    if (entry->unshown)
        print_line(printer, BOLD, "Binary files a/%s and b/%s differ", old, new);
    if (entry->note)
        print_line(printer, YELLOW, "# %s", entry->note);
    if (!entry->hunks.left)
        return;
    print_line(printer, BOLD, "--- %s%s", entry->old_mode ? "a/" : "/dev/null",
               entry->old_mode ? old : "");
    print_line(printer, BOLD, "+++ %s%s", entry->new_mode ? "b/" : "/dev/null",
               entry->new_mode ? new : "");
    cleanup_buf struct buf text = BUF_INIT(SIZE_MAX);
    format_hunks(entry->hunks, printer->colour, &text);
    fputs(buf_text(&text), printer->out);
}

/* As git has it: the one is deleted, and the other added. */
static void print_change_of_kind(const struct diff_printer *printer, const struct diff_entry *entry)
{
    struct diff_entry deleted = *entry;
    struct diff_entry added = *entry;
    deleted.new_mode = added.old_mode = 0;
    added.why = added.note = NULL;
    for (struct cursor line, rest = added.hunks;
         cursor_get_until(&rest, '\n', &line) && !cursor_skip_text(&line, "@@ -0,0 ");)
        added.hunks = rest;
    deleted.hunks.left -= added.hunks.left;
    print_file(printer, &deleted);
    print_file(printer, &added);
}

static void print_row(const struct diff_printer *printer, const struct diff_entry *entry)
{
    cleanup_buf struct buf row = BUF_INIT(SIZE_MAX);
    buf_printf(&row, "%-8s %s%s%s", diff_status(entry), entry->from ? entry->from : "",
               entry->from ? " -> " : "", entry->path);
    if (entry->added || entry->removed)
        buf_printf(&row, " | +%zu -%zu", entry->added, entry->removed);
    if (entry->note)
        buf_printf(&row, " | %s", entry->note);
    if (entry->why)
        buf_put_text(&row, streq(entry->state, "held") ? " | held" : " | protected");
    print_line(printer, entry->why ? YELLOW : "", "%s", buf_text(&row));
}

static void print_one_line(const struct diff_printer *printer, const struct diff_entry *entry)
{
    cleanup_free char *names =
        entry->protected && entry->protected->count ? strv_join(entry->protected, ", ") : NULL;
    if (entry->kind == DIFF_FOLDER)
        print_line(printer, BOLD, "folder   %s/ (%s)", entry->path, entry->note);
    else if (entry->kind == DIFF_REF)
        print_line(printer, BOLD, "ref      %s %s", entry->path, entry->note);
    else
        print_line(printer, YELLOW, "commit   %.10s %s%s%s%s", entry->path, entry->note,
                   names ? " [touches protected " : "", names ? names : "", names ? "]" : "");
}

static json_t *mode_json(uint32_t mode)
{
    cleanup_free char *text = xasprintf("%06o", mode);
    return mode & S_IFMT ? json_string(text) : json_null();
}

static void print_json(const struct diff_printer *printer, const struct diff_entry *entry)
{
    static const char *const kinds[] = { "file", "folder", "ref", "commit" };
    cleanup_json json_t *object = json_pack(
        "{ss so ss so so so so}", "kind", kinds[entry->kind], "path", store_text(entry->path),
        "status", diff_status(entry), "from", store_text(entry->from), "state",
        store_text(entry->state), "rule", store_text(entry->why), "note", store_text(entry->note));
    if (entry->kind == DIFF_FILE) {
        cleanup_buf struct buf patch = BUF_INIT(SIZE_MAX);
        json_object_set_new(object, "old_mode", mode_json(entry->old_mode));
        json_object_set_new(object, "new_mode", mode_json(entry->new_mode));
        json_object_set_new(object, "lines_added", json_integer((json_int_t)entry->added));
        json_object_set_new(object, "lines_removed", json_integer((json_int_t)entry->removed));
        if (!printer->without_patch) {
            format_hunks(entry->hunks, false, &patch);
            json_object_set_new(object, "patch", json_string(buf_text(&patch)));
        }
    }
    if (entry->protected) {
        json_t *names = json_array();
        for (size_t i = 0; i < entry->protected->count; i++)
            json_array_append_new(names, store_text(entry->protected->items[i]));
        json_object_set_new(object, "protected", names);
    }
    fputs(printer->entries ? ",\n" : "{\"changes\":[\n", printer->out);
    json_dumpf(object, printer->out, JSON_COMPACT);
}

void diff_print(void *context, const struct diff_entry *entry)
{
    struct diff_printer *printer = context;
    if (printer->format == DIFF_JSON)
        print_json(printer, entry);
    else if (entry->kind != DIFF_FILE)
        print_one_line(printer, entry);
    else if (printer->format == DIFF_STAT)
        print_row(printer, entry);
    else if (diff_changes_kind(entry))
        print_change_of_kind(printer, entry);
    else
        print_file(printer, entry);
    printer->entries++;
    printer->files += entry->kind == DIFF_FILE;
    printer->added += entry->added;
    printer->removed += entry->removed;
}

void diff_print_end(struct diff_printer *printer, const char *run_id)
{
    if (printer->format == DIFF_JSON)
        fprintf(printer->out, "%s\n],\"run\":%s%s%s}\n", printer->entries ? "" : "{\"changes\":[",
                run_id ? "\"" : "", run_id ? run_id : "null", run_id ? "\"" : "");
    else if (printer->format == DIFF_STAT && printer->files)
        fprintf(printer->out, "%zu file%s changed, %zu insertion%s(+), %zu deletion%s(-)\n",
                printer->files, printer->files == 1 ? "" : "s", printer->added,
                printer->added == 1 ? "" : "s", printer->removed, printer->removed == 1 ? "" : "s");
}
