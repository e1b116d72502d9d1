/* What the report says of the files themselves: the verdict, and how to check it. */
#include "proxy/console/page.h"
#include "verifier/evidence/explain.h"
#include "verifier/evidence/explain_log.h"

static void write_failed_entry(struct page *page)
{
    const int64_t failed = page->verdict.finding.entry;
    struct buf *out = &page->html;

    out->failed |= page->failed_entry.failed || page->entry_before.failed;
    if (page->failed_entry.len == 0)
        return;
    markup(out, "<section id=failed><h2>The entry that failed</h2>");
    markup(out, "<p>Entry $e, counting from 0, as the file has it:</p>", failed);
    buf_printf(out, "<pre class=bad>%s</pre>", page->failed_entry.data);
    if (page->verdict.finding.rule == RULE_CHAIN_BROKEN && page->entry_before.len > 0) {
        markup(out, "<p>Its link does not fit entry $e, so that may be the one changed:</p>",
               failed - 1);
        buf_printf(out, "<pre>%s</pre>", page->entry_before.data);
    }
    markup(out, "</section>\n");
}

static bool signatures_checked(const struct page *page)
{
    const struct audit *audit = page->request->audit;

    return audit != NULL && audit->envelopes[FILE_SIGNED_RECORD].signer != NULL;
}

/* They come from the verifier's own explanation, so the page cannot lack one that it gives. */
static void write_warnings(struct page *page)
{
    const struct report_request *request = page->request;
    struct buf *out = &page->html;
    struct remarks remarks = {0};
    size_t count, shown = 0;

    explain(&remarks,
            &(struct allowed){&page->verdict, &page->figures.history, &page->figures.users,
                              request->audit, request->manifest, request->successor});
    if (request->audit == NULL && request->is_signed) {
        explain_no_witness(&remarks);
        explain_use(&remarks, page->verdict.record.header.run_id, (uint64_t)request->use, 0);
    }
    for (const struct remark *line = remarks_items(&remarks, &count); count-- > 0; line++) {
        if (!line->is_warning)
            continue;
        if (shown++ == 0)
            markup(out, "<section id=warnings><h2>The verifier’s warnings</h2><table class=pairs>"
                        "<tbody>");
        markup(out, "<tr><th scope=row>$s<td>$s", line->label, buf_text(&line->text));
    }
    if (shown > 0)
        markup(out, "</table><p class=muted>$s</p></section>\n",
               request->audit == NULL && request->is_signed
                   ? "The command below reads the whole export, and may warn of more."
                   : "None of these changes the verdict.");
    out->failed |= remarks_failed(&remarks);
    remarks_free(&remarks);
}

static void write_allow(struct page *page)
{
    const struct audit *audit = page->request->audit;
    struct buf *out = &page->html;

    markup(out,
           "<section id=verdict><h2>The record is consistent</h2><p>Its entries fit together, keep "
           "the rules for such records, and bear out each claim that it makes.$s <b>That does not "
           "mean that all was well:</b> the record of a harmful run is consistent too.</p><p>",
           page->verdict.receipt_judged ? " The receipt matches it." : "");
    if (signatures_checked(page))
        markup(out, "It is signed by the key <code>$s</code>, which this page’s maker gave.$s",
               audit->envelopes[FILE_SIGNED_RECORD].signer->id,
               audit_manifest(audit) != NULL ? "" : " The rest of its export was not at hand.");
    else if (page->request->is_signed)
        markup(out, "<b>No signature was checked</b> to make this page. The command below does.");
    else
        markup(out, "<b>No signature was checked,</b> so anyone could have written or shortened "
                    "the record.");
    if (page->request->has_demands)
        markup(out, " It meets each demand of the command below.");
    markup(out,
           "</p><p class=muted>In the verifier’s words$s: Allowed <code>$s</code></p></section>\n",
           page->request->is_signed && !signatures_checked(page) ? ", signatures apart" : "",
           verdict_reason(&page->verdict));
    write_warnings(page);
}

static void write_cause(struct page *page)
{
    const struct finding *denial = page->denial;
    const struct audit *audit = page->request->audit;
    struct buf *out = &page->html;

    if (denial != &page->verdict.finding && audit->culprit != NULL)
        markup(out, "<code>$s</code> fails the check: ", basename(audit->culprit));
    else if (page_has_account(page) && page->verdict.finding.rule == RULE_NONE)
        markup(out, "A demand is not met: ");
    else if (page->failed_entry.len > 0)
        markup(out, "<a href=#failed>Entry $e</a> breaks a rule: ", page->verdict.finding.entry);
    else
        markup(out, "The $s breaks a rule: ", page_has_account(page) ? "receipt" : "record");
    markup(out, "$s.", denial->detail);
}

static void write_denial(struct page *page)
{
    const struct audit *audit = page->request->audit;
    struct buf *out = &page->html;

    markup(out, "<section id=verdict class=bad><h2>Do not rely on these files</h2><p>They do not "
                "pass the verifier, so they may be damaged, incomplete or altered. ");
    write_cause(page);
    markup(out, "</p>");
    if (page_has_account(page))
        markup(out,
               "<p>The rest of this page is only what $s says. It takes nothing from the "
               "receipt but the agent to follow.</p>",
               audit != NULL && audit_statement(audit, FILE_SIGNED_RECORD) != NULL
                   ? "the record inside the envelope"
                   : "the unsigned record");
    if (page->hint.revision != REVISION_1_2)
        markup(out,
               "<p>The record looks like a later revision of the format. Make this page again "
               "with <code>--revision $s</code>.</p>",
               revisions[page->hint.revision].name);
    markup(out, "<p>In the verifier’s words: Denied <code>$s</code></p></section>\n",
           rule_name(page->denial->rule));
    write_failed_entry(page);
}

void page_write_verdict(struct page *page)
{
    (page_is_allowed(page) ? write_allow : write_denial)(page);
}

/* The key is in the command, since not every export has it as a file. */
static void write_command(struct page *page)
{
    const struct report_request *request = page->request;
    const char *arguments = request->arguments != NULL ? request->arguments : ".";
    struct buf command = {0};
    char head[DIGEST_TEXT_SIZE];

    if (request->key != NULL) {
        buf_add_text(&command, "echo '");
        key_write(request->key, false, &command);
        command.len -= command.len > 0; /* The text of a key ends in a newline. */
        buf_add_text(&command, "' | ");
    }
    buf_printf(&command, "cordon-verify %s", arguments);
    if (request->is_signed && !request->names_keys)
        buf_printf(&command, " --key %s", request->key != NULL ? "/dev/stdin" : "key.pem");
    if (page_has_account(page))
        buf_printf(&command, " \\\n  --expect-entry %s",
                   digest_format(&page->verdict.record.chain.head, head));
    markup(&page->html, "<pre>");
    markup_escape(&page->html, command.data, command.len);
    markup(&page->html, "</pre>");
    page->html.failed |= command.failed;
    buf_free(&command);
}

void page_write_check(struct page *page)
{
    const struct report_request *request = page->request;
    struct buf *out = &page->html;

    markup(out,
           "<section id=check><h2>Check it yourself</h2><p><b>This page is not evidence.</b> It is "
           "not signed, and anyone can edit it. On a computer that has <code>cordon-verify</code>, "
           "open a terminal in the folder of the $s$s, and paste:</p>",
           request->is_signed ? "export" : "record",
           request->is_signed && request->key == NULL && !request->names_keys
               ? ", save the operator’s public key there as key.pem"
               : "");
    write_command(page);
    markup(out, "<p class=muted>The answer begins with “allow” or “deny”.$s$s</p></section>\n",
           page_has_account(page) ? " The long code is that of the last entry told of here." : "",
           request->is_signed ? " A key that came with the files or this page does not prove who "
                                "made them: ask the operator for theirs by another route, and "
                                "compare."
                              : "");
}
