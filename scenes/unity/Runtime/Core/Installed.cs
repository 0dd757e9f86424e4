namespace Mien
{
    /// <summary>`mien export` writes its own path here, since an editor seldom has the terminal's PATH.</summary>
    static class Installed
    {
        public const string Program = "";
    }
}
