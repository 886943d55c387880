package record

import (
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

// randomNumber favours the edges: runs of 0 and 9, halves, and the lengths around 64 and 128 bits.
func randomNumber(random *rand.Rand) Value {
	if random.IntN(8) == 0 {
		ints := []int64{0, 1, -1, 10, math.MaxInt64, math.MinInt64, random.Int64(), -random.Int64N(1000)}
		return NewInt(ints[random.IntN(len(ints))])
	}
	alphabet := []string{"0123456789", "0123456789", "9", "09", "05", "00000001"}[random.IntN(6)]
	digits := make([]byte, []int{1, 2, 4, 18, 19, 20, 37, 38, 1 + random.IntN(38)}[random.IntN(9)])
	for i := range digits {
		digits[i] = alphabet[random.IntN(len(alphabet))]
	}
	if random.IntN(30) == 0 {
		digits = []byte([]string{"18446744073709551615", "18446744073709551616", "9223372036854775808"}[random.IntN(3)])
	}
	v := mustParse([]string{"", "-"}[random.IntN(2)] + string(digits))
	return v.WithScale([]int{0, 0, 2, 18, 38, random.IntN(39)}[random.IntN(6)])
}

func mustParse(text string) Value {
	v, err := ParseDecimal(text)
	if err != nil {
		panic(err)
	}
	return v
}

func eachPair(check func(a, b Value, random *rand.Rand)) {
	random := rand.New(rand.NewPCG(38, 18))
	for range 20_000 {
		check(randomNumber(random), randomNumber(random), random)
	}
}

func exact(v Value) *big.Rat {
	r, _ := new(big.Rat).SetString(v.String())
	return r
}

// shifted is r * 10^places.
func shifted(r *big.Rat, places int) *big.Rat {
	factor := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(places, -places))), nil))
	if places < 0 {
		factor.Inv(factor)
	}
	return factor.Mul(factor, r)
}

// holds reports whether a decimal with the given places can be r.
func holds(r *big.Rat, places int) bool {
	digits := shifted(r, places)
	return places <= MaxDigits && digits.IsInt() && digits.Num().CmpAbs(bigPow10(MaxDigits)) < 0
}

func fewestPlaces(r *big.Rat) int {
	places, _ := r.FloatPrec()
	return places
}

// rounded is Round, worked out from the two neighbours of r.
func rounded(r *big.Rat, places int, way Rounding) *big.Rat {
	r = shifted(r, places)
	floor := new(big.Int).Div(r.Num(), r.Denom())
	above := new(big.Rat).Sub(r, new(big.Rat).SetInt(floor))
	half := above.Cmp(big.NewRat(1, 2))
	up := map[Rounding]bool{
		HalfAway: half > 0 || half == 0 && r.Sign() > 0,
		HalfEven: half > 0 || half == 0 && floor.Bit(0) == 1,
		Truncate: r.Sign() < 0,
		Ceiling:  true,
	}[way]
	if up && above.Sign() > 0 {
		floor.Add(floor, big.NewInt(1))
	}
	return shifted(new(big.Rat).SetInt(floor), -places)
}

func TestArithmeticIsExactOrAnError(t *testing.T) {
	eachPair(func(a, b Value, _ *rand.Rand) {
		// The result has the given places if it can, and is refused only if no decimal is it.
		check := func(operator string, fn func(a, b Value) (Value, error), want *big.Rat, places int) {
			got, err := fn(a, b)
			switch {
			case !holds(want, fewestPlaces(want)):
				if !errors.Is(err, ErrOverflow) {
					t.Fatalf("%s %s %s = %s, %v; want an overflow", a, operator, b, got, err)
				}
			case err != nil || exact(got).Cmp(want) != 0 || holds(want, places) && got.String() != want.FloatString(places):
				t.Fatalf("%s %s %s = %s, %v; want %s", a, operator, b, got, err, want.FloatString(places))
			}
		}
		x, y, finer := exact(a), exact(b), max(a.Scale(), b.Scale())
		check("+", Add, new(big.Rat).Add(x, y), finer)
		check("-", Sub, new(big.Rat).Sub(x, y), finer)
		check("*", Mul, new(big.Rat).Mul(x, y), a.Scale()+b.Scale())
		if y.Sign() == 0 {
			_, divErr := Div(a, b)
			if _, modErr := Mod(a, b); !errors.Is(divErr, ErrDivisionByZero) || !errors.Is(modErr, ErrDivisionByZero) {
				t.Fatalf("%s over zero: %v and %v", a, divErr, modErr)
			}
			return
		}
		ratio := new(big.Rat).Quo(x, y)
		quotient, times := rounded(ratio, divisionPlaces, HalfAway), rounded(ratio, 0, Truncate)
		check("/", Div, quotient, max(fewestPlaces(quotient), min(a.Scale(), divisionPlaces)))
		check("%", Mod, times.Sub(x, times.Mul(times, y)), finer)
	})
}

func TestNumbersCompareByValue(t *testing.T) {
	eachPair(func(a, b Value, random *rand.Rand) {
		if same, err := a.Rescale(random.IntN(39)); err == nil && random.IntN(2) == 0 {
			b = same
		}
		want := exact(a).Cmp(exact(b))
		if got, ok := Compare(a, b); !ok || got != want || Equal(a, b) != (want == 0) {
			t.Fatalf("Compare(%s, %s) = %d, %v; want %d", a, b, got, ok, want)
		}
		if a.Sign() != exact(a).Sign() || Neg(a).String() != new(big.Rat).Neg(exact(a)).FloatString(a.Scale()) {
			t.Fatalf("%s has the sign %d and the negative %s", a, a.Sign(), Neg(a))
		}
	})
}

func TestRound(t *testing.T) {
	eachPair(func(v, _ Value, random *rand.Rand) {
		places, way := []int{random.IntN(79) - 38, v.Scale() - 1, 0}[random.IntN(3)], Rounding(random.IntN(5))
		want, kept := rounded(exact(v), places, way), max(places, 0)
		got, err := Round(v, places, way)
		if holds(want, kept) != (err == nil) || err == nil && got.String() != want.FloatString(kept) {
			t.Fatalf("Round(%s, %d, %d) = %s, %v; want %s", v, places, way, got, err, want.FloatString(kept))
		}
	})
}

func TestRescaleTrimmedAndWholeKeepTheValue(t *testing.T) {
	eachPair(func(v, _ Value, random *rand.Rand) {
		r, places := exact(v), random.IntN(42)-2
		var wantErr error
		switch {
		case places < fewestPlaces(r):
			wantErr = ErrPlaces
		case !holds(r, places):
			wantErr = ErrOverflow
		}
		if got, err := v.Rescale(places); !errors.Is(err, wantErr) || err == nil && got.String() != r.FloatString(places) {
			t.Fatalf("%s.Rescale(%d) = %s, %v; want the error %v", v, places, got, err, wantErr)
		}
		if got, want := v.Trimmed(places).String(), r.FloatString(max(fewestPlaces(r), min(places, v.Scale()))); got != want {
			t.Fatalf("%s.Trimmed(%d) = %s, want %s", v, places, got, want)
		}
		if got, ok := v.Whole(); ok != (r.IsInt() && r.Num().IsInt64()) || ok && got != r.Num().Int64() {
			t.Fatalf("%s.Whole() = %d, %v", v, got, ok)
		}
	})
}

func TestShortArithmeticDoesNotAllocate(t *testing.T) {
	a, b := mustParse("1249.00"), mustParse("-0.029")
	allocations := testing.AllocsPerRun(10, func() {
		for _, fn := range []func(a, b Value) (Value, error){Add, Sub, Mul, Div, Mod} {
			v, _ := Div(a, NewInt(3)) // its digits are more than 64 bits hold
			v, _ = fn(v, b)
			v, _ = Round(v, 2, HalfAway)
			Compare(v, a)
		}
	})
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

var decimalSyntax = regexp.MustCompile(`^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)$`)

func FuzzParseDecimal(f *testing.F) {
	nines := strings.Repeat("9", 38)
	for _, seed := range []string{
		"", ".", "-", "+.", "-0", "-0.00", "+1.", ".5", "00042", "1.2.3", "1e3", " 1", "1,5", "--1", "٣", "18446744073709551616",
		nines, nines + "9", "-0." + nines, "0." + nines + "0", strings.Repeat("0", 60) + "1.5", "1" + strings.Repeat("0", 38), nines + "99x",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := ParseDecimal(text)
		if !decimalSyntax.MatchString(text) {
			if !errors.Is(err, ErrNotNumber) {
				t.Fatalf("%q gave %s, %v", text, got, err)
			}
			return
		}
		want, _ := new(big.Rat).SetString(text)
		_, fraction, _ := strings.Cut(text, ".")
		if !holds(want, len(fraction)) {
			if !errors.Is(err, ErrOverflow) {
				t.Fatalf("%q gave %s, %v; want an overflow", text, got, err)
			}
		} else if err != nil || got.String() != want.FloatString(len(fraction)) {
			t.Fatalf("%q gave %s, %v", text, got, err)
		}
	})
}

func BenchmarkParseDecimal(b *testing.B) {
	for b.Loop() {
		mustParse("1249.00")
	}
}
