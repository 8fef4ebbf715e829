#include "formats/read/cell_number.h"

static Mark mark_of(char letter)
{
    return letter == '.' ? MARK_POINT : letter == ',' ? MARK_COMMA : MARK_NONE;
}

static void note(Slice *first, Slice cell)
{
    if (!first->at)
        *first = cell;
}

// The length of the separator at the start, if it is one that a locale puts between thousands.
static size_t separator_size(Slice rest)
{
    static const char *const separators[] = {",", ".", " ", "'", "\u00A0", "\u202F", "\u2019"};
    for (size_t i = 0; i < COUNT_OF(separators); i++)
        if (slice_starts(rest, separators[i]))
            return strlen(separators[i]);
    return 0;
}

// Takes the separator, and then exactly three digits.
static bool take_group(Slice *rest, Slice separator, double *whole)
{
    if (slice_size(*rest) < slice_size(separator) || memcmp(rest->at, separator.at, slice_size(separator)) != 0)
        return false;
    Slice after = {rest->at + slice_size(separator), rest->end};
    uint64_t group = slice_digits(&after, 0);
    if (after.at - rest->at != 3 + separator.end - separator.at)
        return false;
    *whole = 1000 * *whole + (double)group;
    *rest = after;
    return true;
}

// `rest` starts after the first digits, which make `whole`.
static bool grouped_number(Slice cell, Slice rest, double whole, MarkEvidence *evidence, double *out)
{
    Slice separator = slice_head(rest, separator_size(rest));
    if (slice_is_empty(separator) || !take_group(&rest, separator, &whole))
        return false;
    while (take_group(&rest, separator, &whole))
        continue;
    double fraction = 0;
    if (!slice_is_empty(rest)) {
        if (mark_of(*rest.at) == MARK_NONE || *rest.at == *separator.at || !slice_number(rest, &fraction))
            return false;
        note(&evidence->decimal[mark_of(*rest.at)], cell);
    }
    if (mark_of(*separator.at) != MARK_NONE)
        note(&evidence->thousands[mark_of(*separator.at)], cell);
    *out = (*cell.at == '-' ? -1 : 1) * (whole + fraction);
    return true;
}

bool cell_number(Slice cell, Mark thousands, MarkEvidence *evidence, double *out)
{
    Slice rest = cell;
    rest.at += !slice_is_empty(rest) && (*rest.at == '-' || *rest.at == '+');
    const char *digits = rest.at;
    uint64_t whole = slice_digits(&rest, 0);
    if (slice_is_empty(rest))
        return slice_number(cell, out);
    bool may_be_grouped = rest.at > digits && rest.at - digits <= 3 && *digits != '0';
    Mark mark = mark_of(*rest.at);
    if (may_be_grouped && mark == thousands && mark != MARK_NONE)
        return grouped_number(cell, rest, (double)whole, evidence, out);
    if (!slice_number(cell, out))
        return may_be_grouped && grouped_number(cell, rest, (double)whole, evidence, out);
    if (mark != MARK_NONE)
        note(may_be_grouped && slice_size(rest) == 4 && is_digit(rest.at[1]) && is_digit(rest.at[2])
                 ? &evidence->doubtful[mark]
                 : &evidence->decimal[mark],
             cell);
    return true;
}

void mark_evidence_join(MarkEvidence *earlier, const MarkEvidence *later)
{
    for (Mark mark = 0; mark < MARK_NONE; mark++) {
        note(&earlier->decimal[mark], later->decimal[mark]);
        note(&earlier->thousands[mark], later->thousands[mark]);
        note(&earlier->doubtful[mark], later->doubtful[mark]);
    }
}

static bool refuse_pair(Slice file, Slice one, Slice other, Error *err)
{
    return slice_fail(file, MAX(one.at, other.at), err,
                      "\"%.*s\" and \"%.*s\" disagree about the decimal mark; use points, and leave thousands unmarked",
                      SLICE_SHOWN(one), SLICE_SHOWN(other));
}

bool mark_evidence_judge(const MarkEvidence *evidence, Slice file, bool commas_likely, Mark *thousands, Error *err)
{
    Slice decimal[MARK_NONE];
    *thousands = MARK_NONE;
    for (Mark mark = 0; mark < MARK_NONE; mark++) {
        decimal[mark] = evidence->decimal[mark];
        if (!evidence->thousands[mark].at)
            note(&decimal[mark], evidence->doubtful[mark]);
        else if (decimal[mark].at)
            return refuse_pair(file, decimal[mark], evidence->thousands[mark], err);
        else if (evidence->doubtful[mark].at)
            *thousands = mark;
    }
    Slice comma = decimal[MARK_COMMA];
    bool has_doubt = evidence->doubtful[MARK_POINT].at || evidence->doubtful[MARK_COMMA].at;
    if (comma.at && decimal[MARK_POINT].at && (has_doubt || !commas_likely))
        return refuse_pair(file, decimal[MARK_POINT], comma, err);
    return !comma.at || commas_likely || evidence->decimal[MARK_COMMA].at ||
           slice_fail(file, comma.at, err,
                      "the comma in \"%.*s\" may mark decimals or thousands; use a point, or leave it out",
                      SLICE_SHOWN(comma));
}
