package number

import (
	"bytes"
	"encoding/binary"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/copybook/cobol"
	"github.com/chute/chute/schemas/internal/text"
)

func codecOf(clauses string) (*Codec, []byte) {
	root, m := cobol.Parse("01 N "+clauses+".", cobol.Options{MaxSize: 300, DecimalMark: '.'})
	if m != nil || len(root.Children) > 1 || root.Children[0].Picture.Class <= cobol.Text {
		return nil, nil
	}
	charset, _ := text.CharsetNamed("cp037")
	return New(root.Children[0], Machine{Page: charset.Page(), HexFloats: true}), make([]byte, root.Children[0].Size)
}

// hexValue is the exact value of a positive float of IBM's.
func hexValue(fraction uint64, exponent, fractionBits int) *big.Rat {
	exact, _ := new(big.Float).SetMantExp(new(big.Float).SetUint64(fraction), 4*(exponent-hexBias)-fractionBits).Rat(nil)
	return exact
}

func TestAHexFloatIsItsShortestDecimal(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for clauses, fractionBits := range map[string]int{"COMP-1": 24, "COMP-2": 56} {
		codec, data := codecOf(clauses)
		for range 3000 {
			least := uint64(1) << (fractionBits - 4)
			fraction, exponent := least+1+random.Uint64N(15*least-1), hexBias-15+random.IntN(45)
			stored := binary.BigEndian.AppendUint64(nil, uint64(exponent)<<fractionBits|fraction)[8-len(data):]
			v, flaw := codec.Decode(stored)
			if flaw != nil || codec.Encode(data, v) != nil || !bytes.Equal(data, stored) {
				t.Fatalf("% X is %s, which is written as % X; %v", stored, v, data, flaw)
			}
			low, high := hexValue(2*fraction-1, exponent, fractionBits+1), hexValue(2*fraction+1, exponent, fractionBits+1)
			within := func(x *big.Rat) bool { return low.Cmp(x) <= 0 && x.Cmp(high) < 0 }
			got, _ := new(big.Rat).SetString(v.String())
			digits := len(strings.Trim(strings.ReplaceAll(v.String(), ".", ""), "0"))
			shorter, _ := new(big.Rat).SetString(new(big.Float).SetRat(hexValue(fraction, exponent, fractionBits)).Text('e', max(digits-2, 0)))
			if !within(got) || digits > 1 && within(shorter) {
				t.Fatalf("% X is %s, and not %s", stored, v, shorter.FloatString(30))
			}
		}
	}
}

func TestAnyEditedPictureReadsBackWhatItWrites(t *testing.T) {
	random, pictures := rand.New(rand.NewPCG(3, 4)), 0
	symbols := strings.Fields("9 9 99 Z ZZ * ** $ $$ + ++ - -- , . . B 0 / V P S CR DB")
	for range 20_000 {
		picture := ""
		for range 1 + random.IntN(5) {
			picture += symbols[random.IntN(len(symbols))]
		}
		codec, data := codecOf("PIC " + picture)
		if codec == nil {
			continue
		}
		pictures++
		for _, n := range []int64{0, 1, -1, 10, -205, 3000, 12345} {
			v := record.NewDecimal(n, max(codec.Scale, 0))
			if codec.Encode(data, v) != nil {
				continue
			}
			if back, flaw := codec.Decode(data); flaw != nil || !record.Equal(back, v) {
				t.Fatalf("%s writes %s as % X, which is %s; %v", picture, v, data, back, flaw)
			}
		}
	}
	if pictures < 2000 {
		t.Errorf("only %d pictures were sound", pictures)
	}
}

// FuzzCodec wants any number that a picture takes to read back, and any bytes that it reads to stay that number.
func FuzzCodec(f *testing.F) {
	for _, clauses := range []string{
		"PIC S9(5)V99", "PIC SPP9 COMP-3", "PIC S9(20)PP COMP", "PIC 9 COMP-5", "COMP-1", "COMP-2", "PIC $$,$$9.99CR", "PIC **.**-", "PIC +++B++0", "PIC S9.9",
	} {
		for _, number := range []string{"0", "-1.5", "100", "0.001", "16", "0.0625"} {
			f.Add(clauses, number, []byte("\xf1\x4b\xc1\x41\x10"))
		}
	}
	f.Fuzz(func(t *testing.T, clauses, number string, raw []byte) {
		codec, data := codecOf(clauses)
		if codec == nil {
			return
		}
		copy(data, raw)
		read, _ := codec.Decode(data)
		given, _ := record.ParseDecimal(number)
		for _, v := range []record.Value{read, given} {
			if codec.Encode(data, v) != nil {
				continue
			}
			if back, flaw := codec.Decode(data); flaw != nil || !record.Equal(back, v) {
				t.Fatalf("%s writes %s as % X, which is %s; %v", clauses, v, data, back, flaw)
			}
		}
	})
}
