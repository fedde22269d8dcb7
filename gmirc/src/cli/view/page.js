const functions = document.querySelectorAll("main");

document.querySelector("select").addEventListener("change", ({ target }) => {
  functions.forEach((main, index) => (main.hidden = index !== target.selectedIndex));
});

// Lights all that descends from one input instruction, and brings it level with the line that was clicked.
function follow(line) {
  const main = line.closest("main");
  const wasLit = line.classList.contains("lit");
  main.querySelectorAll(".lit").forEach((lit) => lit.classList.remove("lit"));
  if (wasLit) return;
  main.querySelectorAll(`[data-origin="${line.dataset.origin}"]`).forEach((kin) => kin.classList.add("lit"));
  const height = line.offsetTop - line.parentNode.scrollTop;
  for (const code of main.querySelectorAll(".code")) {
    const first = code.querySelector(".lit");
    if (first && code !== line.parentNode) code.scrollTop = first.offsetTop - height;
  }
}

document.addEventListener("click", ({ target }) => {
  target.closest("h2")?.parentNode.classList.toggle("folded");
  const line = target.closest(".code [data-origin]");
  if (line) follow(line);
});
