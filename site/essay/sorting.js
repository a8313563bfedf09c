// The reader sorts sprites. In the last one, shape and color disagree.

export function sorting(figure) {
  const sprites = [...figure.querySelectorAll(".newcomer img")], status = figure.querySelector("[role=status]");
  let turn = 0;
  const sort = (pile) => {
    const { shape, color } = sprites[turn].dataset;
    if (turn === sprites.length - 1) {
      status.textContent = {
        [shape]: "You went by shape. Someone who went by color would choose pile C, and would have got the first three right too.",
        [color]: "You went by color. Someone who went by shape would choose pile A, and would have got the first three right too.",
      }[pile] ?? "Bold! By shape it belongs in pile A, and by color in pile C. Both rules got the first three right.";
      document.getElementById("rule").open = true;
    } else if (pile === Number(shape)) {
      sprites[turn].classList.remove("now");
      sprites[++turn].classList.add("now");
      status.textContent = `Right. Sprite ${turn + 1} of ${sprites.length} is ${sprites[turn].alt.toLowerCase()}. Which pile?`;
    } else {
      status.textContent = "Not that one. Which pile has sprites most like it?";
    }
  };
  figure.querySelectorAll("button").forEach((button, pile) => { button.onclick = () => sort(pile); });
}
