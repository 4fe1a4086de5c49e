# Usage: awk -v language=LANGUAGE -f check-output.awk PRINTED PAGE
# Checks that PRINTED has the lines of each ```output block that follows a ```LANGUAGE block of PAGE, in order.
# A page may leave lines out, and `...` stands for the rest of a line. Numbers with a decimal point need only
# be close, since models from different processors agree within the tolerance of 0.001 and not to the bit.

function size(number) { return number < 0 ? -number : number }

function alike(shown, found,    decimal) {
    decimal = "^-?[0-9]+\\.[0-9]+$"
    if (shown !~ decimal || found !~ decimal) return (shown "") == (found "")
    return size(shown - found) <= 0.002 * (1 + size(shown))
}

function words_of(line, words) {
    gsub(/[][(),;]/, " ", line)
    return split(line, words, " ")
}

function matches(line, printed_line,    shown, found, count, found_count, at) {
    count = words_of(line, shown)
    found_count = words_of(printed_line, found)
    for (at = 1; at <= count; at++) {
        if (shown[at] == "...") return 1
        if (!alike(shown[at], found[at])) return 0
    }
    return count == found_count
}

FILENAME == ARGV[1] { printed[++lines] = $0; next }

/^```/ {
    inside = !inside
    checking = inside && $0 == "```output" && source == "```" language
    if (inside && $0 != "```output") source = $0
    next
}

checking && NF && $0 != "..." {
    while (++place <= lines) if (matches($0, printed[place])) next
    print FILENAME ":" FNR ": the example does not print `" $0 "`. It prints:"
    exit 1
}
