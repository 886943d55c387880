// Package browsertest drives a throwaway Chromium as a person would, by mouse and keys.
package browsertest

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

// patience only ends a test that has already gone wrong.
const patience = time.Minute

// Browser is one tab. Whatever goes wrong in it ends the test, and an exception or a breach of policy fails it.
type Browser struct {
	t   testing.TB
	ctx context.Context
	// Downloads is the folder that files are saved to.
	Downloads string
}

// Start skips the test if Chromium is not installed.
func Start(t testing.TB) *Browser {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not installed")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true), chromedp.StartTimeout(patience))
	b := &Browser{t: t, Downloads: t.TempDir()}
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, quit := chromedp.NewContext(allocator)
	var listening sync.WaitGroup
	t.Cleanup(func() {
		quit()
		release()
		listening.Wait()
	})
	b.ctx = ctx
	b.do(chromedp.Navigate("about:blank"))
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			if message.Type == chromedp.ConsoleException || strings.Contains(message.Text, "Content Security Policy") {
				t.Errorf("the browser says: %s", message.Text)
			}
		}
	})
	_, err = chromedp.CallBrowser(ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: b.Downloads})
	b.check(err)
	return b
}

func (b *Browser) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *Browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.check(chromedp.Do(b.ctx, steps...))
}

// Eval returns the value of a JavaScript expression, in which each %s is an argument as JSON.
func Eval[T any](b *Browser, expression string, args ...any) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script(expression, args), chromedp.EvalAwaitPromise))
	b.check(err)
	return value
}

func script(expression string, args []any) string {
	literals := make([]any, len(args))
	for i, arg := range args {
		literals[i], _ = json.Marshal(arg) // they are strings and numbers
	}
	return fmt.Sprintf(expression, literals...)
}

// Await returns once the expression is true.
func (b *Browser) Await(expression string, args ...any) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		// It fails while one document replaces another.
		if holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](script("Boolean("+expression+")", args))); holds && err == nil {
			return
		} else if time.Now().After(deadline) {
			b.t.Fatalf("gave up waiting for %s (%v); %s says:\n%s", script(expression, args), err, Eval[string](b, "location.href"), b.Text("body"))
		}
	}
}

// Open loads an address.
func (b *Browser) Open(url string) {
	b.t.Helper()
	b.do(chromedp.Navigate(url))
}

// Text is what an element shows.
func (b *Browser) Text(selector string) string {
	b.t.Helper()
	return Eval[string](b, `document.querySelector(%s)?.innerText ?? ""`, selector)
}

// See returns once an element shows all the parts.
func (b *Browser) See(selector string, parts ...string) {
	b.t.Helper()
	b.Await(`[...document.querySelectorAll(%s)].some(e => e.checkVisibility() && %s.every(part => e.innerText.includes(part)))`, selector, append([]string{}, parts...))
}

// Click clicks on the first element of a selector that shows the text, once there is one.
// A live page can shift under the mouse, so a click that misses is swallowed and aimed again.
func (b *Browser) Click(selector, text string) {
	b.t.Helper()
	for range 20 {
		b.See(selector, text)
		at := Eval[[]float64](b, `(() => {
			const element = [...document.querySelectorAll(%s)].find(e => e.checkVisibility() && e.innerText.includes(%s));
			if (!element) return [];
			window.missed = true;
			window.onAim ??= event => {
				window.missed = !window.aimedAt.contains(event.target);
				if (window.missed) event.preventDefault(), event.stopPropagation();
			};
			window.aimedAt = element;
			addEventListener("click", window.onAim, {capture: true, once: true});
			element.scrollIntoView({block: "center"});
			const box = element.getClientRects()[0];
			return [box.x + box.width / 2, box.y + box.height / 2];
		})()`, selector, text)
		if len(at) == 0 {
			continue
		}
		if b.do(chromedp.MouseClickXY(at[0], at[1])); !Eval[bool](b, "window.missed") {
			return
		}
	}
	b.t.Fatalf("clicks keep missing %s with the text %q", selector, text)
}

// Type replaces the text of a control.
func (b *Browser) Type(selector, text string) {
	b.t.Helper()
	b.Click(selector, "")
	Eval[bool](b, `(document.activeElement.select(), true)`)
	b.Press("\b" + text)
}

// Press sends keys to whatever has the focus.
func (b *Browser) Press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

// Choose gives a file to an input.
func (b *Browser) Choose(selector, path string) {
	b.t.Helper()
	b.See(selector)
	b.do(chromedp.SetUploadFiles(chromedp.CSS(selector), []string{path}))
}

// Screen sets the window's size, and whether the system prefers light or dark.
func (b *Browser) Screen(width, height int64, scheme string) {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(width, height))
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	b.check(err)
}

// Picture saves what the window shows, as a PNG file.
func (b *Browser) Picture(path string) {
	b.t.Helper()
	picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
	b.check(err)
	b.check(os.WriteFile(path, picture, 0o644))
}
