package mirror

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// stagingName is a folder in the mirror's root, too shallow for Terraform to
// find a provider in. Making it is also the lock, which works on shared drives.
const stagingName = ".publishing"

// A transaction writes whole files aside, then renames them into a folder in order.
type transaction struct {
	folder, staging string
	staged          []string
}

func begin(root, folder string) (*transaction, error) {
	if err := os.MkdirAll(root, 0o755); err != nil {
		return nil, err
	}
	staging := filepath.Join(root, stagingName)
	err := os.Mkdir(staging, 0o700)
	if errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("another run is publishing to this mirror, or was killed; if none is running, delete %s and run again", staging)
	}
	return &transaction{folder: folder, staging: staging}, err
}

// stage prepares a file, unless the folder already has exactly that.
func (tx *transaction) stage(name string, data []byte) error {
	old, err := tx.read(name)
	if err != nil || bytes.Equal(old, data) {
		return err
	}
	file, err := os.OpenFile(filepath.Join(tx.staging, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	tx.staged = append(tx.staged, name)
	_, err = file.Write(data)
	return errors.Join(err, file.Sync(), file.Close())
}

// commit takes no context: once the first file is visible, finishing is the safe way out.
func (tx *transaction) commit() error {
	if err := os.MkdirAll(tx.folder, 0o755); err != nil {
		return err
	}
	for _, name := range tx.staged {
		if err := os.Rename(filepath.Join(tx.staging, name), filepath.Join(tx.folder, name)); err != nil {
			return fmt.Errorf("publishing stopped, and the same command will finish it: %w", err)
		}
	}
	return nil
}

// close releases the lock. If that fails, the next run says what to delete.
func (tx *transaction) close() { _ = os.RemoveAll(tx.staging) }
