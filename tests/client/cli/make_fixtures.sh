#!/usr/bin/env bash
# Has pandas, NumPy, R and LibreOffice write one table into fixtures/, each in its own ways. Needs
# Debian's python3-pandas, r-base-core and libreoffice-calc. The results are checked in.
set -euo pipefail
cd "$(dirname "$0")/fixtures"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

/usr/bin/python3 - <<'END'
import numpy as np, pandas as pd
x = np.array([[1.5, -2.25, 1234.5], [0.001, np.nan, 7], [-0.125, 2e-07, 1000000]])
named = pd.DataFrame(x, columns=["a", "b, c", "Größe"])
pd.DataFrame(x).to_csv("pandas_default.csv")
pd.DataFrame(x).to_csv("pandas_no_index.csv", index=False)
named.to_csv("pandas_named.csv", index=False)
named.set_axis(["x", "y", "z"]).to_csv("pandas_row_names.csv", quoting=2)
named.to_csv("pandas_german.csv", sep=";", decimal=",", encoding="utf-8-sig")
named.to_csv("pandas_utf16.tsv", sep="\t", encoding="utf-16", na_rep="NA")
named.rename_axis("id").to_csv("pandas_named_index.csv")
pd.DataFrame(x).to_json("pandas_values.json", orient="values")
np.savetxt("savetxt_default.txt", x)
np.savetxt("savetxt_header.csv", x, "%g", ",", header="a,b,c", footer="end")
np.savetxt("savetxt_padded.txt", x, "%16.7f", header="a b c", comments="")
END

Rscript - <<'END'
x <- matrix(c(1.5, -2.25, 1234.5, 0.001, NA, 7, -0.125, 2e-07, 1000000), 3, byrow = TRUE)
write.csv(x, "r_write_csv.csv")
write.csv(x, "r_write_csv_no_row_names.csv", row.names = FALSE)
write.csv2(x, "r_write_csv2.csv")
write.table(x, "r_write_table.txt")
END

# A sheet with a title, an empty row, a header, and thousands marks in its last column.
text() { printf '<t:table-cell o:value-type="string"><x:p>%s</x:p></t:table-cell>' "$@"; }
number() { printf '<t:table-cell o:value-type="float" o:value="%s"/>' "$@"; }
grouped() { printf '<t:table-cell t:style-name="c" o:value-type="float" o:value="%s"/>' "$@"; }
row() { printf '<t:table-row>%s</t:table-row>' "$@"; }
odf=urn:oasis:names:tc:opendocument:xmlns
cat >"$scratch/sheet.fods" <<END
<?xml version="1.0" encoding="UTF-8"?>
<office:document xmlns:office="$odf:office:1.0" xmlns:o="$odf:office:1.0" xmlns:t="$odf:table:1.0"
 xmlns:x="$odf:text:1.0" xmlns:s="$odf:style:1.0" xmlns:n="$odf:datastyle:1.0" office:version="1.2"
 office:mimetype="application/vnd.oasis.opendocument.spreadsheet"><o:automatic-styles>
<n:number-style s:name="g"><n:number n:decimal-places="2" n:min-integer-digits="1"
 n:grouping="true"/></n:number-style>
<s:style s:name="c" s:family="table-cell" s:data-style-name="g"/></o:automatic-styles>
<o:body><o:spreadsheet><t:table t:name="S">
$(row "$(text "Run 7, März")" "<t:table-cell/>" "$(text a "b, c" Größe)" \
  "$(number 1.5 -2.25)$(grouped 1234.5)" "$(number 0.001)<t:table-cell/>$(grouped 7)" \
  "$(number -0.125 2e-07)$(grouped 1000000)")
</t:table></o:spreadsheet></o:body></office:document>
END

# calc LOCALE NAME OPTIONS: the options are the codes of the delimiter, the quote and the charset.
calc() {
  LC_ALL=$1.UTF-8 soffice "-env:UserInstallation=file://$scratch/$1" --headless \
    --convert-to "csv:Text - txt - csv (StarCalc):$3,1,,0,false,true,true" \
    --outdir "$scratch" "$scratch/sheet.fods"
  mv "$scratch/sheet.csv" "libreoffice_$2.csv"
}
calc en_US english 44,34,76
calc de_DE german_commas 44,34,76
calc de_DE german_semicolons_latin1 59,34,1
calc de_DE german_tabs_utf16 9,34,65535
