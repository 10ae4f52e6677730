/* Writes the pieces of a page. Every text that is passed in stays text. */
#pragma once

#include "base/cleanup.h"

#include <stdio.h>

void html_text(FILE *out, const char *text);
/* One element, such as "h2" or "p", around a formatted text. */
void html_element(FILE *out, const char *tag, const char *format, ...) printf_like(3, 4);

/* Lists end with NULL. A table's headings may be NULL; `class` is "" or one of the style sheet's.
 */
void html_table_begin(FILE *out, const char *const *headings);
void html_row(FILE *out, const char *class, const char *const *cells);
void html_table_end(FILE *out);

#define HTML_LIST(...) ((const char *const[]){ __VA_ARGS__, NULL })
