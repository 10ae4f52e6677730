/* Writes the pieces of a page. */
#include "report/html.h"

#include "base/text.h"

void html_text(FILE *out, const char *text)
{
    cleanup_free char *escaped = text_escape(text);
    for (const char *at = escaped; *at; at++) {
        if (strchr("<>&\"'", *at))
            fprintf(out, "&#%d;", *at);
        else
            fputc(*at, out);
    }
}

void html_element(FILE *out, const char *tag, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    cleanup_free char *text = xvasprintf(format, args);
    va_end(args);
    fprintf(out, "<%s>", tag);
    html_text(out, text);
    fprintf(out, "</%s>\n", tag);
}

void html_table_begin(FILE *out, const char *const *headings)
{
    fputs("<table><thead><tr>", out);
    for (; headings && *headings; headings++)
        html_element(out, "th", "%s", *headings);
    fputs("</tr></thead><tbody>\n", out);
}

void html_row(FILE *out, const char *class, const char *const *cells)
{
    fprintf(out, "<tr class=\"%s\">", class);
    for (; *cells; cells++)
        html_element(out, "td", "%s", *cells);
    fputs("</tr>\n", out);
}

void html_table_end(FILE *out)
{
    fputs("</tbody></table>\n", out);
}
