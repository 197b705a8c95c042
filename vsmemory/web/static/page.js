// The page works without this file, which adds suggestions, live progress and keyboard shortcuts.

const find = (selector) => document.querySelector(selector);

async function getJson(url, options) {
  const response = await fetch(url, options);
  if (!response.ok) throw new Error(response.statusText);
  return response.json();
}

function offerSuggestions(form) {
  const box = form.elements.q;
  const list = find("#suggestions");
  let asking = new AbortController();
  let chosen = -1;

  function choose(at) {
    chosen = at;
    [...list.children].forEach((option, place) => (option.ariaSelected = place === at));
    box.setAttribute("aria-activedescendant", list.children[at]?.id ?? "");
  }

  function show(texts) {
    asking.abort();
    const options = texts.map((textContent, at) =>
      Object.assign(document.createElement("li"), { id: `suggestion-${at}`, role: "option", textContent }),
    );
    list.replaceChildren(...options);
    list.hidden = !texts.length;
    box.ariaExpanded = !list.hidden;
    choose(-1);
  }

  function take(option) {
    box.value = option.textContent;
    form.querySelector(".main").click();
  }

  box.addEventListener("input", async () => {
    choose(-1);
    asking.abort();
    const { signal } = (asking = new AbortController());
    const url = `${form.dataset.suggestions}&${new URLSearchParams({ q: box.value })}`;
    const texts = await getJson(url, { signal }).catch(() => []);
    if (!signal.aborted) show(texts);
  });
  box.addEventListener("keydown", (event) => {
    if (list.hidden || event.isComposing) return; // an input method needs the arrows and Enter itself
    const count = list.children.length;
    if (event.key === "ArrowDown") choose((chosen + 1) % count);
    else if (event.key === "ArrowUp") choose((chosen > 0 ? chosen : count) - 1);
    else if (event.key === "Enter" && chosen >= 0) take(list.children[chosen]);
    else if (event.key === "Escape") show([]);
    else return;
    event.preventDefault();
  });
  box.addEventListener("blur", () => show([]));
  list.addEventListener("mousedown", (event) => {
    event.preventDefault(); // or the box would lose focus, and the list close under the pointer
    if (event.target.role === "option") take(event.target);
  });
}

function watchIndexing(form) {
  const [label, bar, button] = form.children;
  const later = () => setTimeout(refresh, form.classList.contains("busy") ? 700 : 3000);

  async function refresh() {
    if (document.hidden) return later();
    try {
      const { text, pending, total, running } = await getJson(form.action);
      label.textContent = text;
      bar.max = total || 1;
      bar.value = total - pending;
      button.disabled = running;
      form.className = pending ? "busy" : "";
    } catch {
      label.textContent = form.dataset.unreachable;
      form.className = "lost";
    }
    later();
  }

  later();
}

function handleShortcut(event) {
  if (event.defaultPrevented || event.isComposing || event.ctrlKey || event.metaKey) return;
  if (event.key === "Escape") {
    const asking = find(".delete[open] summary");
    asking?.focus();
    (asking ?? find("#close"))?.click();
  } else if (event.key === "/" && !event.target.matches("input, textarea")) {
    event.preventDefault();
    find("[name=q]")?.focus();
    find("[name=q]")?.select();
  }
}

if (find("#search")) offerSuggestions(find("#search"));
if (find("#indexing")) watchIndexing(find("#indexing"));
document.addEventListener("keydown", handleShortcut);

find(".card[aria-current=true]")?.scrollIntoView({ block: "nearest" });
find(".thread [aria-current=true]")?.focus();
