// Draws `window.columns` with slack-blocks-to-jsx. A message with `open` has its card unfolded.
import { createRoot } from "react-dom/client";
import { Message } from "slack-blocks-to-jsx";
import "slack-blocks-to-jsx/dist/style.css";
import "./draw.css";

const logo = (colour) =>
  `data:image/svg+xml,${encodeURIComponent(
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1 1"><path d="M0 0h1v1H0z" fill="${colour}"/></svg>`,
  )}`;

const Post = ({ name, blocks, open }) => (
  <div className={`post ${open ? "open" : "folded"}`}>
    <Message theme="light" name={name} logo={logo(name === "Threadcrew" ? "#2a6f97" : "#d9a441")} blocks={blocks} />
  </div>
);

createRoot(document.querySelector("main")).render(
  window.columns.map((posts, n) => <section key={n}>{posts.map((post, m) => <Post key={m} {...post} />)}</section>),
);
