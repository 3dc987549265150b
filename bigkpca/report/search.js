// Each search box shows only those rows of its table that hold every term typed.
const fold = (text) => text.normalize("NFC").toLowerCase();

for (const box of document.querySelectorAll("section:has(.searchable) input")) {
  const section = box.closest("section");
  const rows = [...section.querySelectorAll("tbody tr")];
  const texts = rows.map((row) => fold([...row.cells].map((cell) => cell.textContent).join(" ")));
  box.addEventListener("input", () => {
    const terms = fold(box.value).split(/\s+/);
    rows.forEach((row, at) => (row.hidden = !terms.every((term) => texts[at].includes(term))));
    section.querySelector("output").value = `${rows.filter((row) => !row.hidden).length} shown`;
  });
}
