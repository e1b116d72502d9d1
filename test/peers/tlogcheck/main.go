// Tlogcheck checks what Cordon's log serves with Go's own packages, and with none of Cordon's code.
//
//	tlogcheck proof FILE LEAF LOG-VKEY [WITNESS-VKEY...]   a tlog-proof holds for the leaf
//	tlogcheck tree FILE LEAVES LOG-VKEY [WITNESS-VKEY...]  a checkpoint is that of the leaves
//	tlogcheck consistency FILE OLD HASHES LOG-VKEY         a checkpoint extends an older one
//
// Each argument but a key is a file. LEAVES and HASHES have one on each line, in base64.
// Every witness that is named must have cosigned.
package main

import (
	"encoding/base64"
	"errors"
	"log"
	"os"
	"strings"

	"filippo.io/torchwood"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func decodedLines(path string) (lines [][]byte) {
	for _, line := range strings.Fields(string(must(os.ReadFile(path)))) {
		lines = append(lines, must(base64.StdEncoding.DecodeString(line)))
	}
	return lines
}

// signedBy demands the log's signature, on its own origin, and a cosignature of each witness.
func signedBy(keys []string) torchwood.Policy {
	operator := must(note.NewVerifier(keys[0]))
	all := []torchwood.Policy{torchwood.OriginPolicy(operator.Name()), torchwood.SingleVerifierPolicy(operator)}
	for _, key := range keys[1:] {
		all = append(all, torchwood.SingleVerifierPolicy(must(torchwood.NewCosignatureVerifier(key))))
	}
	return torchwood.ThresholdPolicy(len(all), all...)
}

func checkpoint(path string, keys []string) torchwood.Checkpoint {
	head, _, err := torchwood.VerifyCheckpoint(must(os.ReadFile(path)), signedBy(keys))
	return must(head, err)
}

func treeOf(leaves [][]byte) tlog.Tree {
	var stored []tlog.Hash
	reader := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, err error) {
		for _, index := range indexes {
			hashes = append(hashes, stored[index])
		}
		return hashes, nil
	})
	for n, leaf := range leaves {
		stored = append(stored, must(tlog.StoredHashes(int64(n), leaf, reader))...)
	}
	size := int64(len(leaves))
	return tlog.Tree{N: size, Hash: must(tlog.TreeHash(size, reader))}
}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 5 {
		log.Fatal("too few arguments")
	}
	file, second, rest := os.Args[2], os.Args[3], os.Args[4:]
	switch os.Args[1] {
	case "proof":
		leaf := tlog.RecordHash(must(os.ReadFile(second)))
		check(torchwood.VerifyProof(signedBy(rest), leaf, must(os.ReadFile(file))))
	case "tree":
		if checkpoint(file, rest).Tree != treeOf(decodedLines(second)) {
			check(errors.New("the checkpoint is not that of these leaves"))
		}
	case "consistency":
		var proof tlog.TreeProof
		for _, hash := range decodedLines(rest[0]) {
			proof = append(proof, tlog.Hash(hash))
		}
		head, old := checkpoint(file, rest[1:]), checkpoint(second, rest[1:])
		check(tlog.CheckTree(proof, head.N, head.Hash, old.N, old.Hash))
	default:
		log.Fatal("no such check")
	}
}
