// Draws `window.columns` with slack-blocks-to-jsx. A message with `open` has its card unfolded.
import { flushSync } from "react-dom";
import { createRoot } from "react-dom/client";
import { Message } from "slack-blocks-to-jsx";
import "slack-blocks-to-jsx/dist/style.css";

const logo = (colour) =>
  `data:image/svg+xml,${encodeURIComponent(
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1 1"><path d="M0 0h1v1H0z" fill="${colour}"/></svg>`,
  )}`;

const Post = ({ name, blocks, open }) => (
  <div className={open ? "post open" : "post"}>
    <Message theme="light" name={name} logo={logo(name === "Threadcrew" ? "#2a6f97" : "#d9a441")} blocks={blocks} />
  </div>
);

flushSync(() =>
  createRoot(document.querySelector("main")).render(
    window.columns.map((posts, n) => <section key={n}>{posts.map((post, m) => <Post key={m} {...post} />)}</section>),
  ),
);

for (const post of document.querySelectorAll(".post")) {
  const wanted = post.classList.contains("open");
  for (let fold; (fold = post.querySelector(`[aria-expanded="${!wanted}"]`)); ) flushSync(() => fold.click());
}
