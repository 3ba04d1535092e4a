import { expect, test } from "vitest";
import { lists } from "../support/plans.ts";
import { scripted } from "../support/scripted.ts";
import { newPage, region } from "./browser.ts";
import { servedScripts } from "./served.ts";

async function answerOf(reply: string) {
  const { url, start } = await servedScripts({ workers: [scripted("scout", () => reply)] });
  const { id } = await (await start("Why?", { plan: lists(["scout", "Answer."]) })).ended;
  const page = await newPage();
  await page.goto(`${url}/#/runs/${id}`);
  return region(page, "Answer");
}

const AS_WRITTEN = String.raw`3~4 tries, or 5~6
~/a and ~/b, or 3~~4 and 5~~6
PATH=$HOME/bin:$PATH
cp $SRC/$NAME "$A"/"$B"
echo $$ and then kill $$
It is $5 or $10, and US$3 or 4$
handlers[i](event)
[a](src/a.ts:12) and ![b](b.png)
C:\Users\me\.ssh and \\server\share\_old\*.txt
sed 's/\(a\)\[b\]/\1/'
[1]: https://example.com/uncited
grid[i][1] and [1]
rm *.o,*.a src/**/*.ts lib/**/*.js
Write & as &amp; and < as &#60;
Vec<T> and <b>`.split("\n");

test("no character of a reply is lost, and the raw reply is one click away", async () => {
  const paragraphs = [...AS_WRITTEN, "make \\\nall"];
  const reply = `${paragraphs.join("\n\n")}\n\n# Title`;
  const answer = await answerOf(reply);
  await answer.getByRole("heading", { name: "Title" }).waitFor();
  expect(await answer.locator(".markdown > p").allInnerTexts()).toEqual(paragraphs);
  await answer.getByRole("button", { name: "Raw" }).click();
  expect(await answer.locator("pre").textContent()).toBe(reply);
});

test("tables, lists and fences keep all that they hold, and real Markdown is still read", async () => {
  const answer = await answerOf(
    [
      "| type | use |\n|---|---|\n| `a | b` | `x \\| y` or `p || q` |",
      "| a | b |\n|---|---|\n| one | two | three |",
      "2. two\n7. seven",
      "```ts src/a.ts\nlet a;\n```",
      String.raw`**Bold**, *slanted*, ~~struck~~, [a link](https://example.com), $x^2$ and (\(\frac{a}{b}\)).`,
    ].join("\n\n"),
  );
  await answer.locator("mfrac").waitFor();
  expect(await answer.locator("td").allInnerTexts()).toEqual(["a | b", "x | y or p || q"]);
  expect(await answer.innerText()).toMatch(/one \| two \| three[^]*src\/a\.ts/);
  expect(await answer.locator("li").last().getAttribute("value")).toBe("7");
  expect(await answer.locator("strong, em, del, a").allInnerTexts()).toEqual([
    "Bold",
    "slanted",
    "struck",
    "a link",
  ]);
  expect(await answer.locator("math").count()).toBe(2);
});
